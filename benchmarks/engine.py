"""The engine beside pypyr, `disk-check` beside a bare Python, and the least that each could cost.

python -m benchmarks.engine FOLDER
"""

import argparse
import os
import shutil
import sys
from pathlib import Path

from benchmarks.measure import REACH, measure, median, peer, print_table

_OURS = "agents:\n  run: {type: shell, command: '%s'}\nworkflow:\n  steps:\n"
_THEIRS = "  - {name: pypyr.steps.cmd, in: {cmd: '%s'}}\n"

ONE, MANY, DISKS = "One `echo` step", "200 `true` steps", "A healthy `disk-check`, beside `python -c pass`"
TARGETS = {ONE: "0.9", MANY: "0.6", DISKS: "9"}
RECIPES = {
    ONE: (
        _OURS % "echo" + '    - {tool: run, input: {args: ["hello {{ today_date }}"]}}\n',
        "steps:\n" + _THEIRS % "echo hello",
    ),
    MANY: (_OURS % "true" + "    - {tool: run}\n" * 200, "steps:\n" + _THEIRS % "true" * 200),
    "2,000 `true` steps": (_OURS % "true" + "    - {tool: run}\n" * 2000, "steps:\n" + _THEIRS % "true" * 2000),
    "50 parallel `sleep 0.2`": (
        _OURS % "sleep 0.2" + "    - {tool: run, needs: []}\n" * 50,
        f"steps:\n  - {{name: pypyr.steps.cmds, in: {{cmds: {['sleep 0.2'] * 50}}}}}\n",
    ),
}
_HEALTHY = [f"--var={each}" for each in ("warn=101", "critical=101", "memory_warn=101", "load_warn=10000")]

_LIBRARIES = "import click, yaml, msgspec, hashlib, json, pathlib, sqlite3, subprocess"
_OUR_MODULES = "import reach_ci.cli.run, reach_ci.cli.run_recipe, reach_ci.runs.recorder, reach_ci.engine.steps.shell"
# Programs that do only a part of the work. Each adds its line to those above it.
FLOORS = {
    ONE: {
        "Python's start": "pass",
        "and importing click, PyYAML, msgspec and five standard modules": _LIBRARIES,
        "and importing our modules": _OUR_MODULES,
    },
    MANY: {
        "Python's start and those libraries": _LIBRARIES,
        "and starting `true` 200 times, with no pipes or history": (
            f"for _ in range(200): os.waitpid(os.posix_spawn({shutil.which('true')!r}, ['true'], os.environ), 0)"
        ),
    },
    DISKS: {
        "Python's start and those libraries": _LIBRARIES,
        "and importing psutil and Jinja2": "import psutil, jinja2",
        "and a second Python, which a hung mount may keep": "subprocess.run([sys.executable, '-c', 'pass'])",
    },
}


def cases(folder, pypyr):
    """Each one's name, our command, and the command that it is compared with."""
    yield "`--help`", [REACH, "--help"], [pypyr, "--help"]
    for name, (recipe, pipeline) in RECIPES.items():
        (folder / "ours.yaml").write_text(recipe)
        (folder / "theirs.yaml").write_text(pipeline)
        yield name, [REACH, "run", "--config", "ours.yaml"], [pypyr, "theirs"]
    yield DISKS, [REACH, "recipe", "run", "disk-check", *_HEALTHY], [sys.executable, "-c", "pass"]


def floor_commands(parts):
    """As our command does, they skip the garbage collector and the teardown."""
    lines = ["import gc, os, sys; gc.disable()", *parts.values()]
    return [[sys.executable, "-c", "\n".join([*lines[: end + 2], "os._exit(0)"])] for end in range(len(parts))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the peer and the inputs")
    parser.add_argument("--runs", type=int, default=11)
    arguments = parser.parse_args()
    outer = arguments.folder.resolve()
    folder = outer / "engine"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8"}
    rows, floor_rows = [], []
    for name, *commands in cases(folder, peer(outer, "pypyr~=5.9", "pypyr")):
        parts = FLOORS.get(name, {})
        commands += floor_commands(parts)
        # Taking turns spreads any drift of the machine over all.
        turns = [[measure(command, folder, env) for command in commands] for _ in range(arguments.runs)]
        ours, theirs, *floors = map(median, zip(*turns, strict=True))
        pairs = ((ours.cpu, theirs.cpu), (ours.wall, theirs.wall))
        rows.append([name, *(f"{a:.3f} / {b:.3f} = {a / b:.2f}" for a, b in pairs), TARGETS.get(name, "")])
        for number, (part, cost) in enumerate([*zip(parts, floors, strict=True), ("All of the run", ours)]):
            row = ["" if number else name, part, f"{cost.cpu:.3f}", f"{cost.cpu / theirs.cpu:.2f}"]
            floor_rows += [row] if parts else []
    print_table(["reach-ci / pypyr", "CPU s", "Wall s", "Target for CPU"], rows)
    print()
    print_table(["Where the CPU goes", "Up to", "CPU s", "Ratio"], floor_rows)


if __name__ == "__main__":
    main()
