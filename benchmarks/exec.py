"""What `exec` adds to a command, beside cronic.

python -m benchmarks.exec FOLDER
"""

import argparse
import os
import shutil
import subprocess
from pathlib import Path

from benchmarks.measure import REACH, measure, median, print_table
from tests.fakes.chat import Slack

# The command, and how often it is timed.
COMMANDS = {
    "`true`": (["true"], 11),
    "1,000 lines": (["seq", "1000"], 11),
    "`sleep 10`": (["sleep", "10"], 1),
    "1 GB of lines": (["sh", "-c", "yes 'copied one more file of the backup' | head -c 1000000000"], 1),
}


def cronic(folder):
    """Debian's, unpacked."""
    program = folder / "peers/cronic/usr/bin/cronic"
    if not program.exists():
        (folder / "peers").mkdir(exist_ok=True)
        script = "apt-get download -qq cronic && dpkg-deb --extract cronic_*.deb cronic"
        subprocess.run(["sh", "-c", script], cwd=folder / "peers", check=True)
    return str(program)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the peer and the store")
    outer = parser.parse_args().folder.resolve()
    folder = outer / "exec"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "TMPDIR": str(folder)}
    due = ["--settings", "ops.yaml", "--to", "ops", "--cron", "15 2 * * *"]
    prefixes = {
        "Alone": ["sh", "-c", 'exec "$@" > /dev/null', "sh"],
        "cronic": [cronic(outer)],
        "`exec`": [REACH, "exec", "--name", "plain", "--"],
        "With `--to` and `--cron`": [REACH, "exec", "--name", "due", *due, "--"],
    }
    rows = []
    with Slack() as slack:
        (folder / "ops.yaml").write_text(f"destinations: {{ops: {{type: slack, url: '{slack.hook}'}}}}")
        for name, (command, runs) in COMMANDS.items():
            env["AGENT_REACH_HOME"] = str(folder / f"store-{len(rows)}")  # Or the long ones would be slow runs.
            for each in prefixes.values():
                measure([*each, "true"], folder, env)
            turns = [[measure([*each, *command], folder, env) for each in prefixes.values()] for _ in range(runs)]
            costs = [*map(median, zip(*turns, strict=True))]
            rows.append([name, *(f"{cost.cpu:.3f} s, {cost.megabytes:.0f} MB" for cost in costs)])
            rows[-1].append(f"{costs[2].cpu - costs[0].cpu:.3f} s" + " (target: 0.1)" * (command == ["true"]))
    print_table(["CPU and peak memory", *prefixes, "`exec` adds"], rows)


if __name__ == "__main__":
    main()
