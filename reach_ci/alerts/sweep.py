"""Bring up to date the alerts that no run is there to raise or clear, such as those of late schedules and queues."""

import time
from collections.abc import Iterable
from contextlib import suppress

from reach_ci.alerts import sources
from reach_ci.alerts.crashes import note_crashes
from reach_ci.alerts.deliveries import note_deliveries
from reach_ci.alerts.keeping import keep_only
from reach_ci.alerts.overdue import note_overdue
from reach_ci.alerts.store_trouble import STORE_JOB, hand_back
from reach_ci.core.alert_records import Alert
from reach_ci.core.text import count
from reach_ci.store import jobs, overview
from reach_ci.store.database import Store
from reach_ci.store.errors import StoreError

_LONGEST_WAIT_SECONDS = 600


def sweep(store: Store) -> None:
    """For those who are about to read the alerts. A store on a full disk can still be read."""
    with suppress(StoreError):
        hand_back(store)
        note_crashes(store)
        note_deliveries(store)
        note_overdue(store)
        keep_only(store, sources.QUEUE, _unserved_queues(store))


def _unserved_queues(store: Store) -> Iterable[Alert]:
    for row in overview.waiting_queued_runs(store, time.time() - _LONGEST_WAIT_SECONDS):
        jobs.add_if_unknown(store, STORE_JOB)
        title = f"{count(row['number'], 'task')} waiting for over {_LONGEST_WAIT_SECONDS // 60} minutes"
        why = f"No server or worker takes the queue {row['queue'] or 'default'}, or they cannot keep up."
        yield Alert(
            job=STORE_JOB.id,
            key=row["queue"],
            rule="unserved",
            title=title,
            severity="major",
            detail=why,
            manner="shown",
        )
