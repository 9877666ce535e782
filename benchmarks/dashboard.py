"""The dashboard's pages over HTTP, with a large history.

python -m benchmarks.dashboard FOLDER [--database-url URL_OF_AN_EMPTY_DATABASE]
"""

import argparse
import os
import random
import shutil
import statistics
import time
from pathlib import Path

from benchmarks.measure import print_table
from tests.fakes.hacker_news import FakeHackerNews
from tests.fakes.postgres import ask
from tests.server.dashboard.support import DAY, Site, grow_root
from tests.server.support import Running
from tests.support import Folder

HOSTS = 20
_FAILING = "agents: {fail: {type: shell, command: 'false'}}\nworkflow: {steps: [{tool: fail}]}"
_AT_ONCE = 1000


def run_for_real(site):
    """The runs to copy: one with a week of disk samples and a forecast, one with findings in a log, and two more."""
    folder = site.folder
    grow_root(site, days_left=4)
    folder.write({"app.log": "".join(f"ERROR cannot reach {'abcdefgh'[n % 8] * 5} try {n}\n" for n in range(500))})
    folder.reach("recipe", "run", "log-inspect", "--var=paths=app.log")
    with FakeHackerNews() as news:
        folder.reach("recipe", "run", "hn-digest", f"--var=api_url={news.api_url}")
    folder.run(_FAILING)
    return {row["recipe"]: row for row in site.sql("SELECT id, recipe, job FROM run ORDER BY started")}


def fill(store, originals, runs, jobs):
    """A run a minute, with its steps, taking turns among the jobs. Each job has its own checkpoints."""
    kinds, randomly, now = list(originals.values()), random.Random(1), time.time()
    copies = []
    for number in range(runs - store.query("SELECT COUNT(*) FROM run")[0][0]):
        job = number % jobs
        host, kind = f"host-{job // len(kinds) % HOSTS}", kinds[job % len(kinds)]
        copies.append((randomly.randbytes(8).hex(), f"job-{job}", host, now - 60 * (number + 1), kind["id"]))
    with store.transaction():
        for start in range(len(copies), 0, -_AT_ONCE):
            batch = copies[max(start - _AT_ONCE, 0) : start][::-1]
            source = f"(VALUES {', '.join(['(?, ?, ?, ?, ?)'] * len(batch))}) AS copies"
            values = [value for copy in batch for value in copy]
            store.query(
                "INSERT INTO run (id, job, host, started, finished, recipe, status, severity, title, result)"
                " SELECT column1, column2, column3, column4, column4 + 1, recipe, status, severity, title, result"
                f" FROM {source} JOIN run ON id = column5",
                *values,
            )
            store.query(
                "INSERT INTO step (run, started, number, name, status, attempts, seconds)"
                f" SELECT column1, column4, number, name, status, attempts, seconds FROM {source}"
                " JOIN step ON run = column5",
                *values,
            )
        for job in range(min(jobs, HOSTS * len(kinds))):
            store.query(
                "INSERT INTO checkpoint (job, name, value, saved) SELECT ?, name, value, saved FROM checkpoint"
                " WHERE job = ?",
                *(f"job-{job}", kinds[job % len(kinds)]["job"]),
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the store")
    parser.add_argument("--database-url")
    parser.add_argument("--stored", type=int, default=100_000, help="runs")
    parser.add_argument("--jobs", type=int, default=80)
    parser.add_argument("--requests", type=int, default=11, help="for each page")
    arguments = parser.parse_args()
    place = arguments.folder.resolve() / "dashboard"
    shutil.rmtree(place, ignore_errors=True)
    folder = Folder(place / "work", place / "home")
    if arguments.database_url:
        folder.env["AGENT_REACH_DATABASE_URL"] = arguments.database_url
    site = Site(folder)
    if site.sql("SELECT 1 FROM run LIMIT 1"):
        raise SystemExit("That database has runs already; give an empty one.")
    originals = run_for_real(site)
    with site.store() as store:
        fill(store, originals, arguments.stored, arguments.jobs)
    if arguments.database_url:
        ask(arguments.database_url, "VACUUM ANALYZE")  # As autovacuum would have done by now.
    os.sync()

    long_ago = time.strftime("%Y-%m-%d", time.localtime(time.time() - 60 * DAY))
    pages = {
        "Overview": "/",
        "Runs": "/runs",
        "Runs, 60 days back": f"/runs?until={long_ago}",
        "Runs of one job": "/runs?job=job-0",
        "Runs, a status that none has": "/runs?status=crashed",
        "Runs, four filters that none meets": "/runs?recipe=disk-check&status=ok&host=host-3&severity=critical",
        "Runs, a text that none has": "/runs?q=nowhere",
        "Runs, the same for one recipe": "/runs?q=nowhere&recipe=log-inspect",
        "One run": f"/runs/{originals['log-inspect']['id']}",
        "Disks": "/disks",
    }
    times = {name: [] for name in pages}
    with Running(folder) as server:
        for _ in range(arguments.requests):
            for name, address in pages.items():
                started = time.perf_counter()
                server.get(address).raise_for_status()
                times[name].append(1000 * (time.perf_counter() - started))
    rows = [[name, f"{statistics.median(each):.0f}", f"{max(each):.0f}"] for name, each in times.items()]
    print_table(["Page", "Median ms", "Slowest ms"], rows)


if __name__ == "__main__":
    main()
