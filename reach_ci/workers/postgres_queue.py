"""Runs on Procrastinate's queue. An entry holds only its run's id: the vars stay in the store, which erases them."""

import json

from reach_ci.core.records import fingerprint
from reach_ci.store.database import Store

DEFAULT_QUEUE = "default"
ENTRY_NAME = "reach_ci.perform"

# A queue's name goes into that of a notification channel, which has at most 63 bytes.
_LONGEST_NAME = 40


def queue_name(queue: str) -> str:
    name = queue or DEFAULT_QUEUE
    if len(name.encode(errors="replace")) <= _LONGEST_NAME:
        return name
    return f"{name.encode('ascii', 'ignore').decode()[: _LONGEST_NAME - 17]}-{fingerprint(name)}"


def defer(store: Store, run_id: str, queue: str, lock: str) -> None:
    """Through Procrastinate's SQL interface, so that the job commits with the caller's transaction.

    Entries with one `lock` are handed out one at a time, in order.
    """
    job = "ROW(?::text, ?::text, 0, ?::text, NULL, ?::jsonb, NULL)::procrastinate_job_to_defer_v1"
    with store.transaction(alone=False):
        # Not the job's id, which would differ if an outage made the store repeat the transaction.
        store.query(
            f"SELECT cardinality(procrastinate_defer_jobs_v1(ARRAY[{job}]))",
            *(queue_name(queue), ENTRY_NAME, lock, json.dumps({"task_id": run_id})),
        )
