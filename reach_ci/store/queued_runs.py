"""Queued runs and their progress. A queued run's id is also its run's.

A queued run's request holds its vars, and is sealed if any is secret. It is erased when the queued run ends.
Those of one lane run one at a time, in order.
"""

import json
import time
from collections.abc import Mapping
from typing import Literal, NamedTuple

from reach_ci.store.database import Store

Status = Literal["queued", "running", "ok", "failed"]

_PRUNED_AT_ONCE = 200


class QueuedRun(NamedTuple):
    """`error` says why it failed. `attempts` counts the starts that no orderly stop took back."""

    id: str
    recipe: str
    queue: str
    status: Status
    timeout: float | None
    attempts: int
    error: str
    created: float
    started: float | None
    finished: float | None
    timed_out: int


class QueuedRunEvent(NamedTuple):
    """`data` is one line of JSON."""

    number: int
    kind: str
    data: str


_COLUMNS = ", ".join(QueuedRun._fields)


def add(
    store: Store, run_id: str, recipe: str, queue: str, request: str, timeout: float | None, lane: str = ""
) -> bool:
    """False if there is such a queued run already."""
    return bool(
        store.query(
            "INSERT INTO task (id, recipe, queue, status, request, timeout, owner, attempts, error, created, lane)"
            " VALUES (?, ?, ?, 'queued', ?, ?, '', 0, '', ?, ?) ON CONFLICT (id) DO NOTHING RETURNING id",
            *(run_id, recipe, queue, request, timeout, time.time(), lane),
        )
    )


def drop_overtaken(store: Store, lane: str, run_id: str) -> None:
    """End those of the lane that have not begun, since `run_id` will do all that they would have."""
    for (dropped,) in store.query(
        "UPDATE task SET status = 'ok', finished = ?, request = ''"
        " WHERE lane = ? AND finished IS NULL AND status = 'queued' AND started IS NULL RETURNING id",
        *(time.time(), lane),
    ):
        add_event(store, dropped, "log", {"level": "INFO", "text": f"Overtaken by task {run_id}"})


def find(store: Store, run_id: str) -> QueuedRun | None:
    return next((QueuedRun(*row) for row in store.query(f"SELECT {_COLUMNS} FROM task WHERE id = ?", run_id)), None)


def pending(store: Store) -> dict[tuple[Status, str], int]:
    """How many queued runs have not ended, by status and queue."""
    rows = store.query("SELECT status, queue, COUNT(*) FROM task WHERE finished IS NULL GROUP BY status, queue")
    return {(status, queue): count for status, queue, count in rows}


def waiting(store: Store, queue: str) -> int:
    rows = store.query("SELECT COUNT(*) FROM task WHERE finished IS NULL AND status = 'queued' AND queue = ?", queue)
    return int(rows[0][0])


def claim(store: Store, queue: str, owner: str, limit: int) -> list[str]:
    """Take the oldest waiting queued runs. Only for SQLite, where a statement excludes all other writers."""
    oldest = (
        "SELECT id FROM task WHERE finished IS NULL AND status = 'queued' AND queue = ? AND (lane = '' OR NOT EXISTS ("
        "SELECT 1 FROM task AS ahead WHERE ahead.lane = task.lane AND ahead.finished IS NULL"
        " AND ahead.queue = task.queue AND ahead.rowid < task.rowid)) ORDER BY created LIMIT ?"
    )
    if not store.query(oldest, queue, 1):  # An idle server takes no write lock.
        return []
    update = f"UPDATE task SET status = 'running', owner = ? WHERE id IN ({oldest}) RETURNING created, id"
    return [run_id for _, run_id in sorted(map(tuple, store.query(update, owner, queue, limit)))]


def owners(store: Store) -> list[str]:
    rows = store.query("SELECT DISTINCT owner FROM task WHERE finished IS NULL AND status = 'running' AND owner != ''")
    return [row[0] for row in rows]


def take_from(store: Store, owner: str) -> None:
    """Queue again what a dead process had claimed."""
    store.query(
        "UPDATE task SET status = 'queued', owner = '' WHERE finished IS NULL AND status = 'running' AND owner = ?",
        owner,
    )


def start(store: Store, run_id: str) -> tuple[QueuedRun, str] | None:
    """The queued run and its request, unless it has ended."""
    rows = store.query(
        "UPDATE task SET status = 'running', attempts = attempts + 1, started = COALESCE(started, ?)"
        f" WHERE id = ? AND finished IS NULL RETURNING request, {_COLUMNS}",
        *(time.time(), run_id),
    )
    return next(((QueuedRun(*columns), request) for request, *columns in rows), None)


def take_back_attempt(store: Store, run_id: str) -> None:
    store.query("UPDATE task SET attempts = attempts - 1 WHERE id = ? AND finished IS NULL", run_id)


def put_back(store: Store, run_id: str) -> None:
    store.query("UPDATE task SET status = 'queued', owner = '' WHERE id = ? AND finished IS NULL", run_id)


def end(
    store: Store, run_id: str, status: Literal["ok", "failed"], error: str = "", *, timed_out: bool = False
) -> bool:
    """False if it had ended already."""
    return bool(
        store.query(
            "UPDATE task SET status = ?, error = ?, finished = ?, timed_out = ?, request = '', owner = ''"
            " WHERE id = ? AND finished IS NULL RETURNING id",
            *(status, error, time.time(), int(timed_out), run_id),
        )
    )


def add_event(store: Store, run_id: str, kind: str, data: Mapping[str, object]) -> None:
    store.query(
        "INSERT INTO task_event (task, number, kind, data)"
        " VALUES (?, (SELECT COALESCE(MAX(number), 0) + 1 FROM task_event WHERE task = ?), ?, ?)"
        " ON CONFLICT (task, number) DO NOTHING",
        *(run_id, run_id, kind, json.dumps(data)),
    )


def events(store: Store, run_id: str, after: int, limit: int) -> list[QueuedRunEvent]:
    query = "SELECT number, kind, data FROM task_event WHERE task = ? AND number > ? ORDER BY number LIMIT ?"
    return [QueuedRunEvent(*row) for row in store.query(query, run_id, after, limit)]


def prune(store: Store, ended_before: float) -> None:
    old = "SELECT id FROM task WHERE finished < ? LIMIT ?"
    if store.query(old, ended_before, 1):
        store.query(f"DELETE FROM task WHERE id IN ({old})", ended_before, _PRUNED_AT_ONCE)
