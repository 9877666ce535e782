"""Time whole commands, children included, and install the peers that they are compared with."""

import json
import statistics
import subprocess
import sys
from itertools import chain
from pathlib import Path
from typing import NamedTuple

REACH = str(Path(sys.executable).with_name("agent-reach"))

# A child starts with its parent's peak memory, so a small process does the starting.
_LAUNCHER = """
import json, os, sys, time
quiet = [(os.POSIX_SPAWN_DUP2, 2, 1)]
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(json.dumps([status, time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024]))
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def measure(command, cwd, env):
    done = subprocess.run([sys.executable, "-S", "-c", _LAUNCHER, *command], cwd=cwd, env=env, capture_output=True)
    status, *cost = json.loads(done.stdout)
    if status:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr.decode()[-3000:]}")
    return Cost(*cost)


def median(costs):
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def peer(folder, requirement, program, python=sys.executable):
    """The peer's command, in a virtual environment of its own."""
    home = folder / "peers" / program
    if not (home / "bin" / program).exists():
        subprocess.run([python, "-m", "venv", home], check=True)
        subprocess.run([home / "bin/pip", "install", "--quiet", requirement], check=True)
    return str(home / "bin" / program)


def print_table(header, rows):
    for row in chain([header, ["---"] * len(header)], rows):
        print(f"| {' | '.join(row)} |", flush=True)
