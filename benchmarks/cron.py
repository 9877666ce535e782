"""Scheduled jobs, each beside its floor.

python -m benchmarks.cron FOLDER
"""

import argparse
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from benchmarks.measure import REACH, measure, median, print_table
from tests.fakes.hacker_news import FakeHackerNews

RUNS_STORED = 100_000
STORIES = 30

# No finding, whatever the state of this machine.
_CALM = [f"--var={name}=101" for name in ("warn", "critical", "memory_warn", "load_warn")] + ["--var=forecast_days=0"]
_DISK_CHECK = [REACH, "recipe", "run", "disk-check", "--quiet", *_CALM]
_SERIAL_FETCH = """
import json, sys, urllib.request
get = lambda path: json.load(urllib.request.build_opener().open(f"{sys.argv[1]}/{path}.json"))
[get(f"item/{number}") for number in get("topstories")[: int(sys.argv[2])]]
"""


def fill(file):
    """Copy the store's one run, with its steps, to a run a minute. Gives its id."""
    with closing(sqlite3.connect(file)) as db, db:
        [(first,)] = db.execute("SELECT id FROM run")
        copies = [(os.urandom(8).hex(), minutes * 60, first) for minutes in range(RUNS_STORED - 1, 0, -1)]
        db.executemany(
            "INSERT INTO run (id, recipe, job, status, started, finished, title, result, host, severity)"
            " SELECT ?1, recipe, job, status, started - ?2, finished - ?2, title, result, host, severity"
            " FROM run WHERE id = ?3",
            copies,
        )
        db.executemany(
            "INSERT INTO step (run, number, name, status, attempts, seconds, started)"
            " SELECT ?1, number, name, status, attempts, seconds, started - ?2 FROM step WHERE run = ?3",
            copies,
        )
    return first


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the stores")
    parser.add_argument("--runs", type=int, default=11)
    arguments = parser.parse_args()
    folder = arguments.folder.resolve() / "cron"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)

    def cost(command, home):
        env = {"PATH": os.environ["PATH"], "HOME": str(folder), "AGENT_REACH_HOME": str(folder / home)}
        return measure(command, folder, env)

    for home in ("empty", "full"):
        cost(_DISK_CHECK, home)
    first = fill(folder / "full/store.db")
    with FakeHackerNews(delay=0.1) as news:
        digest = [f"--var={pair}" for pair in (f"api_url={news.api_url}", f"count={STORIES}", "always=true")]
        cases = {
            "`df`": (["df"], "empty"),
            "`python -c pass`": ([sys.executable, "-c", "pass"], "empty"),
            "A healthy `disk-check`": (_DISK_CHECK, "empty"),
            f"The same with {RUNS_STORED:,} runs stored": (_DISK_CHECK, "full"),
            f"`history list` with {RUNS_STORED:,} runs": ([REACH, "history", "list"], "full"),
            f"`history show` with {RUNS_STORED:,} runs": ([REACH, "history", "show", first], "full"),
            f"`hn-digest`, {STORIES} stories at 100 ms": ([REACH, "recipe", "run", "hn-digest", *digest], "empty"),
            "The same requests in turn": ([sys.executable, "-c", _SERIAL_FETCH, news.api_url, str(STORIES)], "empty"),
        }
        # Taking turns spreads any drift of the machine over all.
        turns = [[cost(*case) for case in cases.values()] for _ in range(arguments.runs)]
    costs = zip(cases, map(median, zip(*turns, strict=True)), strict=True)
    rows = [[name, f"{each.cpu:.3f}", f"{each.wall:.3f}", f"{each.megabytes:.0f}"] for name, each in costs]
    print_table(["", "CPU s", "Wall s", "Peak MB"], rows)
    print(f"\nThe full store has {(folder / 'full/store.db').stat().st_size / 1e6:.0f} MB.")


if __name__ == "__main__":
    main()
