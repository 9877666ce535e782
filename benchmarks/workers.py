"""Workers on a PostgreSQL that this starts: how waiting-bound work scales, and how soon a killed one is replaced.

python -m benchmarks.workers FOLDER
"""

import argparse
import shutil
import time
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks.measure import print_table
from tests.fakes.postgres import Postgres, ask
from tests.support import Folder, wait_until
from tests.workers.fleet import Calls, Fleet

STEP_SECONDS = 0.3


def rate(fleet, workers, tasks):
    """Tasks a second, from the first start to the last end. They are released once all workers are up."""
    fleet.submit(*(f"t{number}" for number in range(tasks)))
    ask(fleet.url, "UPDATE procrastinate_jobs SET scheduled_at = now() + interval '1 day'")
    for _ in range(workers):
        fleet.start()
    ask(fleet.url, "UPDATE procrastinate_jobs SET scheduled_at = NULL")
    ask(fleet.url, """NOTIFY "procrastinate_queue_v1#default", '{"type": "job_inserted", "job_id": 0}'""")
    fleet.wait_for_all(600)
    assert fleet.statuses() == {"ok": tasks}
    return tasks / ask(fleet.url, "SELECT MAX(finished) - MIN(started) FROM task")[0][0]


def takeover_seconds(fleet):
    fleet.submit("a")
    victim = fleet.start()
    wait_until(lambda: fleet.calls.counts["a", "two"] == 1)
    fleet.start()
    victim.kill()
    killed_at = time.monotonic()
    wait_until(lambda: fleet.calls.counts["a", "two"] == 2, 120)
    assert fleet.calls.counts["a", "one"] == 1
    return time.monotonic() - killed_at


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the recipe and the workers' logs")
    parser.add_argument("--tasks", type=int, default=160)
    arguments = parser.parse_args()
    place = arguments.folder.resolve() / "workers"
    shutil.rmtree(place, ignore_errors=True)

    with Postgres(durable=True) as server:

        @contextmanager
        def fleet(calls):
            with calls, closing(Fleet(Folder(place, place / "home"), server.new_database(), calls)) as made:
                yield made

        rates = {}
        for workers in (1, 4):
            with fleet(Calls(seconds=STEP_SECONDS)) as each:
                rates[workers] = rate(each, workers, arguments.tasks)
        with fleet(Calls(held="two")) as each:
            takeover = takeover_seconds(each)
    rows = [[str(workers), f"{each:.1f}", f"{each / rates[1]:.2f}"] for workers, each in rates.items()]
    print_table(["Workers", "Tasks a second", "Against one"], rows)
    print(f"\nA killed worker's step started again elsewhere after {takeover:.1f} s.")


if __name__ == "__main__":
    main()
