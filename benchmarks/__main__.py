"""Every benchmark in turn. Those with a peer install it into FOLDER, run it beside reach-ci, and print the ratios.

python -m benchmarks FOLDER [--data DIR] [--python312 PATH] [--only NAME ...]
"""

import argparse
import compileall
import subprocess
import sys
from pathlib import Path

import reach_ci

# The options that each takes.
BENCHMARKS = {
    "review": ("folder", "python312"),
    "look_ups": ("folder",),
    "checks": ("folder", "data"),
    "leaks": ("folder", "data"),
    "cold": ("folder", "python312"),
    "engine": ("folder",),
    "agent": ("folder",),
    "logs": ("folder", "data"),
    "diagnose": ("data",),
    "cron": ("folder",),
    "exec": ("folder",),
    "scheduler": ("folder",),
    "server": ("folder",),
    "dashboard": ("folder",),
    "year": ("folder",),
    "workers": ("folder",),
    "interfaces": ("folder",),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the peers and the inputs")
    parser.add_argument("--data", help="the public logs and projects; without them, those that need them are left out")
    parser.add_argument("--python312", default="python3.12", help="pr-agent needs Python 3.12")
    parser.add_argument("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS))
    given = vars(parser.parse_args())
    given["folder"].mkdir(parents=True, exist_ok=True)
    compileall.compile_dir(Path(reach_ci.__file__).parent, quiet=1)  # As pip does, for the peers too.
    failed = []
    for name in given["only"]:
        print(f"\n## {name}\n", flush=True)
        if not all(given[option] for option in BENCHMARKS[name]):
            print("Not run: it needs --data.")
            continue
        options = [str(given[each]) if each == "folder" else f"--{each}={given[each]}" for each in BENCHMARKS[name]]
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *options]).returncode:
            failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


main()
