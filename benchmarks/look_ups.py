"""How long the model waits for each of the review's look-ups in a large repository.

python -m benchmarks.look_ups FOLDER [--files 50000]
"""

import argparse
import os
import shutil
import statistics
import time
from itertools import cycle, islice
from pathlib import Path

from benchmarks.cases_review import real_modules
from benchmarks.measure import REACH, measure, print_table
from benchmarks.releases import git
from tests.fakes.model import FakeModel, call, findings, last_said

RUNS = 5
CART = "def total(cart):\n    return sum(cart){}\n"
# Each with a text that its result must hold.
LOOK_UPS = {
    "A definition": (call("find_definition", name="rare_discount"), "return 5"),
    "The uses of a rare name": (call("find_uses", name="rare_discount"), "discounts.py"),
    "The uses of a common name": (call("find_uses", name="self"), "self."),
    "A pattern": (call("search", pattern=r"def rare_\w+\("), "discounts.py"),
    "A pattern with no literal word": (call("search", pattern=r"\d{9}[x-z]{9}\d{9}"), "No line matches"),
    "A file": (call("read_file", path="discounts.py"), "return 5"),
}


def build(work, files):
    shutil.rmtree(work, ignore_errors=True)
    for at, (name, lines) in enumerate(islice(cycle(real_modules()), files)):
        (folder := work / f"part{at // 100}").mkdir(parents=True, exist_ok=True)
        (folder / f"{name}_{at}.py").write_text("\n".join([*lines, f"PART = {at}\n"]))
    (work / "discounts.py").write_text("def rare_discount(cart):\n    return 5\n")
    git(work, "init", "--quiet")
    for ending in ("", " + 1"):
        (work / "cart.py").write_text(CART.format(ending))
        git(work, "add", "--all")
        git(work, "-c", "gc.auto=0", "commit", "--quiet", "--message", "Change")
    git(work, "gc", "--quiet")  # Packed, as in a clone.


def seconds_for(look_up, expected, work):
    """From the model's request for it to the arrival of the result."""
    moments = []

    def answering(reply):
        return lambda body: moments.append(time.perf_counter()) or reply

    with FakeModel() as model:
        model.will(answering(look_up), answering(findings()))
        env = model.env() | {"PATH": os.environ["PATH"], "HOME": str(work.parent)}
        measure([REACH, "ci", "review", "--base=HEAD~", "--head=HEAD"], work, env)
    if expected not in (result := last_said(model.requests[-1].json)):
        raise SystemExit(f"A look-up went wrong, so its time would mean nothing: {result[:500]}")
    asked, answered = moments
    return answered - asked


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the repository")
    parser.add_argument("--files", type=int, default=50_000)
    given = parser.parse_args()
    build(work := given.folder.resolve() / "look-ups", given.files)
    times = {name: statistics.median(seconds_for(*each, work) for _ in range(RUNS)) for name, each in LOOK_UPS.items()}
    print_table([f"In {given.files:,} files", "Seconds"], [[name, f"{each:.2f}"] for name, each in times.items()])


main()
