"""A year of a ten-job server, with the default retention: the store's size, and the time of a run and of the dashboard.

python -m benchmarks.year FOLDER [--days N]

The clock is moved on in one process. Each job runs for real once a day, and at every tick around a trouble. Each of its
other ticks records the last quiet run's result again, and prunes, through the functions that a run calls for that.
"""

import argparse
import heapq
import os
import random
import shutil
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, nullcontext
from itertools import groupby
from pathlib import Path

from msgspec import structs

from benchmarks.measure import REACH, measure, median, print_table
from benchmarks.year_jobs import DAY, crontab
from reach_ci.cli.root import agent_reach
from reach_ci.config.schema import HistorySection
from reach_ci.runs.request import new_run_id
from reach_ci.store import command_logs, history, metrics
from reach_ci.store.database import Store
from tests.fakes.hacker_news import FakeHackerNews
from tests.fakes.server import Response, Server
from tests.server.support import Running
from tests.support import Folder

_TICKS_OF_TROUBLE = 3
_TIMED = ("app-log", "disks", "site", "sync")


class Website(Server):
    status = 200

    def handle(self, request):
        return Response({}, self.status)


class TickingJob:
    def __init__(self, line, days, store):
        self.line, self._store = line, store
        self._ticks = days * DAY // line.every
        starts = random.Random(line.name).sample(range(self._ticks - 9), line.troubles * days // 365)
        self._troubled = {start + more for start in starts for more in range(_TICKS_OF_TROUBLE)}
        self._a_day, self._quiet = DAY // line.every, None

    def ticks(self, start):
        return ((start + number * self.line.every, self.line.name, number, self) for number in range(self._ticks))

    def is_copied(self, number):
        is_eventful = not self._troubled.isdisjoint(range(number - _TICKS_OF_TROUBLE, number + 1))
        return bool(self._quiet and number % self._a_day and not is_eventful)

    def run(self, number):
        more = self.line.set_scene(number in self._troubled) or []
        try:
            code = agent_reach.main([*self.line.arguments, *more], standalone_mode=False)
        except SystemExit as end:
            code = end.code
        row = history.exactly(self._store, history.recent(self._store, 1, None, self.line.name)[0]["id"])
        result = history.result_of(self._store, row)
        if code and number not in self._troubled:
            raise RuntimeError(f"{self.line.name} failed: {result.errors}")
        is_quiet = not (code or any(each.status == "sent" for each in result.deliveries))
        if not is_quiet or number % self._a_day:  # A day's first run reads a whole day's lines.
            self._quiet = is_quiet and (row, result, command_logs.of_run(self._store, row["id"]))

    def record_again(self):
        row, result, logs = self._quiet
        store, result = self._store, structs.replace(result, run_id=new_run_id())
        history.begin(store, result.run_id, row["recipe"], row["job"], None, row["host"])
        for number, step in enumerate(result.steps, 1):
            history.add_step(store, result.run_id, number, step)
        for number, log in enumerate(logs, 1):
            command_logs.put(store, result.run_id, number, log)
            command_logs.drop_oldest(store, row["job"], row["recipe"], "ok")
        history.save_result(store, result, finished=True)
        metrics.count_run(store, result)
        history.prune(store, HistorySection().keep_days)


def _size_of(store):
    [(size,)] = store.query("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
    [(kept,)] = store.query("SELECT COUNT(*) FROM run")
    return [f"{kept:,}", f"{size / 1e6:.0f}"]


def timed_runs(folder, lines, home):
    """CPU seconds of new processes, on this store and on an empty one."""
    for line in (line for line in lines if line.name in _TIMED):
        command = [REACH, *line.arguments, *(line.set_scene(False) or [])]
        envs = [folder.env | {"AGENT_REACH_HOME": str(each)} for each in (home.with_name("new"), home)]
        turns = [[measure(command, folder.path, env) for env in envs] for _ in range(6)]
        name = line.arguments[2] if line.arguments[0] == "recipe" else "exec"
        yield [f"`{name}`", *(f"{median(costs).cpu:.3f}" for costs in zip(*turns[1:], strict=True))]


def live_through(folder, home, days):
    """In a process of its own, whose clock and output it takes over. It ends at the true time."""
    os.chdir(folder.path)
    os.environ.clear()
    os.environ.update(folder.env)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    true_time, behind, sizes, runs, real = time.time, days * DAY, [], 0, 0
    time.time = lambda: true_time() - behind
    with Website() as site, Website() as ops, FakeHackerNews(5 * days) as news, closing(Store(home)) as store:
        (home / "config.toml").write_text(f'[destinations.ops]\ntype = "webhook"\nurl = "{ops.url}"\n')
        shutil.copytree(home, home.with_name("new"), ignore=shutil.ignore_patterns("store.db*"))
        lines, start = crontab(site, news), time.time()
        ticks = heapq.merge(*(TickingJob(line, days, store).ticks(start) for line in lines))
        for are_copied, stretch in groupby(ticks, lambda tick: tick[3].is_copied(tick[2])):
            with store.transaction() if are_copied else nullcontext():
                for due, name, number, job in stretch:
                    behind = min(behind, true_time() - due)
                    job.record_again() if are_copied else job.run(number)
                    real, runs = real + (not are_copied), runs + 1
                    if name == "backup" and number + 1 in (30, 91, 182, 273, days):
                        sizes.append([str(number + 1), f"{runs:,}", f"{real:,}", *_size_of(store)])
        behind = 0
        store.close()
        return sizes, len(ops.requests), list(timed_runs(folder, lines, home))


def timed_pages(folder, home):
    with closing(Store(home)) as store:
        [run] = history.recent(store, 1, "log-inspect")
    pages = {"Overview": "/", "Runs": "/runs", "Runs of one job": f"/runs?job={run['job']}"}
    pages |= {"Failed runs": "/runs?status=failed", "A search that finds nothing": "/runs?q=nowhere"}
    pages |= {"One run": f"/runs/{run['id']}", "Disks": "/disks"}
    with Running(folder) as server:
        for name, address in pages.items():
            times = []
            for _ in range(7):
                started = time.perf_counter()
                server.get(address).raise_for_status()
                times.append(1000 * (time.perf_counter() - started))
            yield [name, f"{statistics.median(times):.0f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the store")
    parser.add_argument("--days", type=int, default=365, help="10 or more")
    arguments = parser.parse_args()
    place = arguments.folder.resolve() / "year"
    shutil.rmtree(place, ignore_errors=True)
    folder = Folder(place / "work", place / "home")
    home = folder.home / ".agent-reach"
    with ProcessPoolExecutor(1) as apart:
        sizes, messages, runs = apart.submit(live_through, folder, home, arguments.days).result()
    print_table(["Day", "Runs so far", "Of them for real", "Runs kept", "Store, MB"], sizes)
    print(f"\n{messages:,} messages were sent.\n")
    print_table(["A run, CPU s", "On a new store", "At the end"], runs)
    print()
    print_table(["Page, at the end", "Median ms"], timed_pages(folder, home))


if __name__ == "__main__":
    main()
