"""The scheduler with 1,000 schedules: how late ticks fire, what idling costs, and its memory over many runs.

python -m benchmarks.scheduler FOLDER [--seconds 15] [--runs 5000]
"""

import argparse
import json
import os
import sqlite3
import statistics
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import psutil

from benchmarks.measure import REACH, print_table

SCHEDULES = 1000
# Its step notes when it really started.
RECIPE = """
agents: {now: {type: shell, command: date +%s.%N}}
workflow: {steps: [{tool: now, output_key: at}]}
"""


def dormant(count):
    """Each with a timing of its own, on a day that is not today."""
    month = (time.gmtime().tm_mon + 5) % 12 + 1
    return [{"cron": f"{number % 60} {number // 60} 1 {month} *"} for number in range(count)]


@contextmanager
def scheduler(parent, timings):
    """Gives its processes, and a function that queries its store."""
    with tempfile.TemporaryDirectory(dir=parent) as name:
        folder = Path(name)
        entries = [{"name": f"job{number}", "recipe": "job.yaml"} | each for number, each in enumerate(timings)]
        (folder / "agent_reach.yaml").write_text(json.dumps({"schedules": entries}, indent=1))
        (folder / "job.yaml").write_text(RECIPE)
        env = {"PATH": os.environ["PATH"], "AGENT_REACH_HOME": name}
        command = [REACH, "schedule", "run", "--quiet", "--alive-file", "alive"]
        with subprocess.Popen(command, cwd=folder, env=env) as process:
            try:
                main = psutil.Process(process.pid)
                wait(process, main.children)
                with closing(sqlite3.connect(folder / "store.db", timeout=60)) as db:

                    def query(statement, until=bool):
                        wait(process, lambda: until(db.execute(statement).fetchall()))
                        return db.execute(statement).fetchall()

                    query("SELECT id FROM schedule")
                    time.sleep(2)
                    yield [main, *main.children()], query
            finally:
                process.terminate()


def wait(process, condition):
    while not condition():
        if process.poll() is not None:
            raise SystemExit("the scheduler ended")
        time.sleep(0.5)


def megabytes(processes):
    return sum(each.memory_info().rss for each in processes) / 2**20


def spread(seconds):
    ordered = sorted(1000 * each for each in seconds)
    return f"median {statistics.median(ordered):.0f} ms, worst {ordered[-1]:.0f} ms, of {len(ordered):,}"


def idle(folder, seconds):
    with scheduler(folder, dormant(SCHEDULES)) as (processes, _):
        before = sum(sum(each.cpu_times()[:2]) for each in processes)
        time.sleep(seconds)
        used = sum(sum(each.cpu_times()[:2]) for each in processes) - before
        yield "Idle CPU", f"{100 * used / seconds:.2f}%"
        yield "Idle memory", f"{megabytes(processes):.0f} MB"


def one_at_a_time(folder, seconds):
    with scheduler(folder, [*dormant(SCHEDULES - 1), {"every": "1s"}]) as (_, query):
        since = time.time()
        time.sleep(seconds)
        ended = f"FROM tick JOIN run ON id = run WHERE due > {since} AND tick.status = 'ok'"
        rows = query(f"SELECT due, tick.started, result {ended}")
        yield "From due time to the run's launch", spread(started - due for due, started, _ in rows)
        stamps = ((due, json.loads(result)["outputs"]["at"]) for due, _, result in rows)
        yield "From due time to the first step's program", spread(float(at) - due for due, at in stamps)


def all_at_once(folder, runs):
    with scheduler(folder, [{"every": "12s"}] * SCHEDULES) as (processes, query):
        first = f"FROM tick WHERE due = (SELECT MIN(due) FROM tick WHERE due > {time.time()})"
        query(f"SELECT status IN ('waiting', 'running') {first}", lambda rows: set(rows) == {(0,)})
        rows = query(f"SELECT claimed - due, finished - due, status {first}")
        yield "All due at once: ran", f"{sum(status == 'ok' for _, _, status in rows):,}"
        yield "All due at once: claimed", spread(claimed for claimed, _, _ in rows)
        yield "All due at once: last run ended", f"{max(ended or 0 for _, ended, _ in rows):.1f} s (target: 7)"
        for enough in sorted({min(runs, 2000), runs}):
            [(done,)] = query("SELECT COUNT(*) FROM tick WHERE status = 'ok'", lambda rows, n=enough: rows[0][0] >= n)
            yield f"Memory after {done:,} runs", f"{megabytes(processes):.1f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=int, default=15)
    parser.add_argument("--runs", type=int, default=5000)
    options = parser.parse_args()
    folder = options.folder.absolute()
    folder.mkdir(parents=True, exist_ok=True)
    parts = (idle(folder, options.seconds), one_at_a_time(folder, options.seconds), all_at_once(folder, options.runs))
    print_table([f"With {SCHEDULES:,} schedules", "Measured"], (row for part in parts for row in part))


if __name__ == "__main__":
    main()
