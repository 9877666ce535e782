"""Evidence that `ci diagnose` keeps, beside the tail and grep, and its cost on a 100 MB log.

python -m benchmarks.diagnose --data DIR

DIR/ci-logs holds LogDx-CI cases: NAME.log, and NAME.json with the signals that a diagnosis needs.
"""

import argparse
import json
import os
import random
import re
import statistics
import string
import subprocess
import tempfile
from pathlib import Path

from benchmarks.measure import REACH, measure, median, print_table
from reach_ci.diagnose.runner_markup import strip_markup

_GREP = re.compile(r"error|fail|fatal|exception|traceback|panic", re.IGNORECASE)
_CONTEXT = 3
_LARGE = 100_000_000


def command(log, budget):
    return [REACH, "ci", "diagnose", "--log", str(log), "--var", f"budget={budget}", "--format", "json", "--quiet"]


def grep(text, budget):
    """The last matches that fit, each with its context."""
    lines = text.split("\n")
    hits = [index for index, line in enumerate(lines) if _GREP.search(line)]
    shown = {near for index in hits for near in range(max(0, index - _CONTEXT), index + _CONTEXT + 1)}
    return "\n".join(line for index, line in enumerate(lines) if index in shown)[-budget:]


def missed(signals, excerpt):
    def spellings(signal):
        return filter(None, [signal.get("value"), signal.get("file"), *signal.get("aliases", [])])

    return [signal for signal in signals if not any(each in excerpt for each in spellings(signal))]


def evidence(logs, budget, folder, env, show_misses):
    rows = []
    for log in logs:
        listed = [each for each in json.loads(log.with_suffix(".json").read_bytes()).values() if isinstance(each, list)]
        signals = [signal for each in listed for signal in each if signal["importance"] == "critical"]
        done = subprocess.run(command(log, budget), cwd=folder, env=env, capture_output=True, check=True)
        ours = json.loads(done.stdout)["report"]["data"]["excerpt"]
        assert len(ours) <= budget
        # The others get the log without its markup too, or timestamps would use up their budget.
        text = b"".join(strip_markup([log.read_bytes() + b"\n"])).decode(errors="replace")
        excerpts = (text[-budget:], grep(text, budget), ours)
        rows.append((log.stem, *(1 - len(missed(signals, each)) / len(signals) for each in excerpts)))
        for signal in missed(signals, ours) if show_misses else ():
            print(f"{log.stem} lacks {signal}")
    rows.append(("Mean", *map(statistics.mean, list(zip(*rows, strict=True))[1:])))
    shown = [(name, *(f"{share:.3f}" for share in shares)) for name, *shares in rows]
    print_table(("Case", "Tail", f"grep -C{_CONTEXT}", "ci diagnose"), shown)


def repeated(logs):
    while True:
        yield from (log.read_bytes() for log in logs)


def distinct_errors():
    chance = random.Random(1)
    words = ["".join(chance.choices(string.ascii_lowercase, k=7)) for _ in range(5000)]
    while True:
        yield "2026-01-01T00:00:00.0000000Z src/{}.c:7: error: {} failed in {}\n".format(
            *chance.choices(words, k=3)
        ).encode()


def cost(logs, budget, folder, env):
    rows, large = [], folder / "large.log"
    for name, pieces in (("The cases, repeated", repeated(logs)), ("A new error on every line", distinct_errors())):
        with large.open("wb") as file:
            while file.tell() < _LARGE:
                file.write(next(pieces))
        taken = median([measure(command(large, budget), folder, env) for _ in range(3)])
        rows.append((name, f"{taken.wall:.1f}", f"{taken.cpu:.1f}", f"{taken.megabytes:.0f}"))
    print_table(("100 MB log", "Seconds", "CPU seconds", "Peak MB"), rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--budget", type=int, default=8000)
    parser.add_argument("--misses", action="store_true", help="list the signals that the excerpt lacks")
    parser.add_argument("--skip-large", action="store_true", help="leave out the 100 MB logs")
    arguments = parser.parse_args()
    logs = sorted(arguments.data.resolve().glob("ci-logs/*.log"))
    if not logs:
        parser.error(f"{arguments.data}/ci-logs holds no .log file")
    with tempfile.TemporaryDirectory() as name:
        env = {"PATH": os.environ["PATH"], "HOME": name}
        evidence(logs, arguments.budget, Path(name), env, arguments.misses)
        if not arguments.skip_large:
            print()
            cost(logs, arguments.budget, Path(name), env)


if __name__ == "__main__":
    main()
