"""The alert of a run whose process died."""

from contextlib import suppress

from msgspec import structs

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import TimedOut
from reach_ci.store import history, metrics, queued_runs
from reach_ci.store.database import Store
from reach_ci.store.jobs import Job


def note_crashes(store: Store) -> None:
    running = [row[0] for row in store.query("SELECT id FROM run WHERE status = 'running'")]
    with store.explaining():
        for run_id in (each for each in running if not store.locks.is_held(history.lock_name(each))):
            # Under its lock, since somebody may be resuming it just now.
            with suppress(TimedOut), store.locks.hold(history.lock_name(run_id), Deadline(0), tidy=True):
                _note_crash(store, run_id)


def _note_crash(store: Store, run_id: str) -> None:
    from reach_ci.alerts import raising
    from reach_ci.alerts.keeping import raise_alert

    with store.transaction():
        # A queued run will be taken up again, or was counted when it was given up.
        if not (row := history.mark_crashed(store, run_id)) or queued_runs.find(store, run_id):
            return
        metrics.count_failure(store)
        if row["job"] and not row["result"]:  # With a result, all that it had to say is in the outbox.
            job = Job(row["job"], row["recipe"], row["recipe"], row["host"])
            raise_alert(store, job, structs.replace(raising.broken_off("crashed", row["cause"]), run=run_id))
