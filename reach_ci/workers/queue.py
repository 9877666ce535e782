"""Put a run on the queue."""

from pathlib import Path

import msgspec

from reach_ci.core.stored_json import to_json
from reach_ci.runs.request import RunRequest, new_run_id
from reach_ci.store import queued_runs
from reach_ci.store.database import Store
from reach_ci.workers.postgres_queue import defer


class QueueFull(Exception):
    pass


def stored_name(store: Store, queue: str) -> str:
    """One machine has no hosts to pin to. There the folder decides, because it decides the recipes and settings."""
    return queue if store.is_shared else str(Path.cwd())


def submit(
    store: Store, request: RunRequest, *, queue: str = "", timeout: float | None = None, limit: int | None = None
) -> str:
    """The queued run's id, which is the request's `run_id` if it has one; submitting that again does nothing.

    `timeout` counts from each start of the run. With `limit` runs waiting on this queue, it raises `QueueFull`.
    """
    run_id = request.run_id or new_run_id()
    stored = to_json(msgspec.structs.replace(request, run_id=run_id, resume=True, attended=False))
    name = stored_name(store, queue)
    with store.transaction():
        if limit is not None and queued_runs.waiting(store, name) >= limit:
            raise QueueFull
        if queued_runs.add(store, run_id, request.recipe, name, stored, timeout) and store.is_shared:
            defer(store, run_id, queue)
    return run_id
