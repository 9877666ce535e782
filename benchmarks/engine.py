"""The engine beside pypyr.

python -m benchmarks.engine FOLDER
"""

import argparse
import os
from pathlib import Path

from benchmarks.measure import REACH, measure, median, peer, print_table

_OURS = "agents:\n  run: {type: shell, command: '%s'}\nworkflow:\n  steps:\n"
_THEIRS = "  - {name: pypyr.steps.cmd, in: {cmd: '%s'}}\n"

CASES = {
    "One `echo` step": (
        _OURS % "echo" + '    - {tool: run, input: {args: ["hello {{ today_date }}"]}}\n',
        "steps:\n" + _THEIRS % "echo hello",
    ),
    "200 `true` steps": (_OURS % "true" + "    - {tool: run}\n" * 200, "steps:\n" + _THEIRS % "true" * 200),
    "2,000 `true` steps": (_OURS % "true" + "    - {tool: run}\n" * 2000, "steps:\n" + _THEIRS % "true" * 2000),
    "50 parallel `sleep 0.2`": (
        _OURS % "sleep 0.2" + "    - {tool: run, needs: []}\n" * 50,
        f"steps:\n  - {{name: pypyr.steps.cmds, in: {{cmds: {['sleep 0.2'] * 50}}}}}\n",
    ),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the peer and the inputs")
    parser.add_argument("--runs", type=int, default=11)
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    pypyr = peer(folder, "pypyr~=5.9", "pypyr")
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8"}
    rows = []
    for name, (recipe, pipeline) in {"`--help`": ("", ""), **CASES}.items():
        (folder / "ours.yaml").write_text(recipe)
        (folder / "theirs.yaml").write_text(pipeline)
        commands = [[REACH, "run", "--config", "ours.yaml"], [pypyr, "theirs"]]
        commands = commands if recipe else [[REACH, "--help"], [pypyr, "--help"]]
        # Taking turns spreads any drift of the machine over both.
        turns = [[measure(command, folder, env) for command in commands] for _ in range(arguments.runs)]
        ours, theirs = map(median, zip(*turns, strict=True))
        pairs = ((ours.cpu, theirs.cpu), (ours.wall, theirs.wall))
        rows.append([name, *(f"{a:.3f} / {b:.3f} = {a / b:.2f}" for a, b in pairs)])
    print_table(["reach-ci / pypyr", "CPU s", "Wall s"], rows)


if __name__ == "__main__":
    main()
