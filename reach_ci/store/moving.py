"""Move jobs from the real store to the spare with all that can be read of them, and back."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from reach_ci.store import alerts, history, jobs, outbox
from reach_ci.store.database import Store
from reach_ci.store.errors import StoreError

Row = dict[str, Any]

# Checkpoints that only the spare has. One marks a job whose earlier state could not be read: what it has learnt since
# must not replace that. The other names a job that it has taken over.
_BLIND = "#blind"
_FORMERLY = "#formerly "
_RUNS_KEPT = 200
_OF_ALERTS = "alert IN (SELECT id FROM alert WHERE job = ?)"
_OF_RUNS = "run IN (SELECT id FROM run WHERE job = ?)"
_WAITING = "job = ? AND status = 'queued'"
_OF_A_JOB = {
    "job": "id = ?",
    "checkpoint": "job = ?",
    "due_time": "job = ?",
    "alert": "job = ?",
    "told": _OF_ALERTS,
    "run": f"id IN (SELECT run FROM message WHERE {_WAITING})",
    "message": _WAITING,
}
_OF_A_RUN = ("step", "step_part", "command_log")
_KEYS = {
    "job": "id",
    "checkpoint": "job, name",
    "alert": "id",
    "told": "alert, audience",
    "run": "id",
    "step": "run, number",
    "step_part": "run, path",
    "command_log": "run, number",
    "due_time": "job",
    "schedule": "id",
    "tick": "schedule, due",
}


def rows(store: Store, table: str, condition: str = "TRUE", *values: object) -> list[Row]:
    return [dict(row) for row in store.query(f"SELECT * FROM {table} WHERE {condition}", *values)]


def put(store: Store, table: str, new: Iterable[Row], *, replaces: bool = True) -> None:
    for row in new:
        update = f"UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in row)}" if replaces else "NOTHING"
        conflict = f"ON CONFLICT ({_KEYS[table]}) DO {update}" if table in _KEYS else ""
        store.query(
            f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))}) {conflict}", *row.values()
        )


def _put_messages(store: Store, messages: Iterable[Row]) -> None:
    """Each store numbers its own, and one that it has already keeps its place in the line."""
    for message in sorted(messages, key=lambda each: each["id"]):
        row = {name: value for name, value in message.items() if name != "id"}
        update = f"UPDATE message SET {', '.join(f'{name} = ?' for name in row)}"
        same = "run = ? AND audience = ? AND created = ? RETURNING id"
        if not store.query(f"{update} WHERE {same}", *row.values(), row["run"], row["audience"], row["created"]):
            put(store, "message", [row])


def bring_over(spare: Store, real: Store, wanted: Iterable[str]) -> bool:
    """Copy the state, alerts, waiting messages and unnoticed crashes of those jobs that are not here yet.

    Idle jobs with waiting messages come too, so that a destination still hears everything in its order.
    False if `real` cannot be read.
    """
    found: dict[str, list[Row]] = defaultdict(list)
    try:
        with real.explaining():
            running = rows(real, "run", "status = 'running'")
            dead = [run for run in running if not real.locks.is_held(history.lock_name(run["id"]))]
        waiting = {message.job for message in outbox.waiting(real)} - {run["job"] for run in running if run not in dead}
        for job in (each for each in {*wanted, *waiting} if not _has_come(spare, each)):
            for table, condition in _OF_A_JOB.items():
                found[table] += rows(real, table, condition, job)
            for run in (each for each in dead if each["job"] == job):
                found["run"].append(run)
                for table in _OF_A_RUN:
                    found[table] += rows(real, table, "run = ?", run["id"])
    except StoreError:
        return False
    messages = found.pop("message", [])
    for table, new in found.items():
        put(spare, table, new)
    _put_messages(spare, messages)
    return True


def _has_come(spare: Store, job: str) -> bool:
    return bool(jobs.find(spare, job) or rows(spare, "checkpoint", "name = ?", _FORMERLY + job))


def note_blind(spare: Store, job: str) -> None:
    history.save_checkpoint(spare, job, _BLIND, "")


def note_taken_over(spare: Store, job: str, former: str) -> None:
    history.save_checkpoint(spare, job, _FORMERLY + former, "")


def hand_back(real: Store, spare: Store, *, last: str) -> None:
    """Move each job that no run is working on. The job `last` goes only with all others. Raises if `real` is full."""
    with spare.transaction():
        running = spare.query("SELECT id, job FROM run WHERE status = 'running'")
        busy = {job for run, job in running if spare.locks.is_held(history.lock_name(run))}
        idle = [job for (job,) in spare.query("SELECT id FROM job") if job not in busy and not (busy and job == last)]
        with real.transaction():
            for job in idle:
                _copy_back(real, spare, job)
            _put_messages(real, (each for job in idle for each in rows(spare, "message", _OF_RUNS, job)))
        for job in idle:
            spare.query("DELETE FROM run WHERE job = ?", job)
            jobs.drop(spare, job)
    spare.forget_erased()


def _copy_back(real: Store, spare: Store, job: str) -> None:
    checkpoints = {row["name"]: row for row in rows(spare, "checkpoint", "job = ?", job)}
    is_blind = bool(checkpoints.pop(_BLIND, None))
    for mark in [name for name in checkpoints if name.startswith(_FORMERLY)]:
        del checkpoints[mark]
        alerts.drop_of_job(real, former := mark.removeprefix(_FORMERLY))
        jobs.take_over(real, job, former, [])
    put(real, "job", rows(spare, "job", "id = ?", job), replaces=not is_blind)
    put(real, "checkpoint", checkpoints.values(), replaces=not is_blind)
    put(real, "due_time", rows(spare, "due_time", "job = ?", job))
    for alert in rows(spare, "alert", "job = ?", job):
        real.query("DELETE FROM alert WHERE id = ?", alert["id"])
        put(real, "alert", [alert])
    put(real, "told", rows(spare, "told", _OF_ALERTS, job))
    put(real, "run", rows(spare, "run", "job = ?", job))
    for table in _OF_A_RUN:
        put(real, table, rows(spare, table, _OF_RUNS, job))


def make_room(spare: Store) -> None:
    """It takes memory, so it keeps only the latest runs, and any with a message.

    Nothing is pruned by age: a sent message that it forgot would still be waiting in the real store.
    """
    spare.done_at["prune"] = math.inf
    spare.query(
        "DELETE FROM run WHERE status != 'running' AND id NOT IN (SELECT run FROM message)"
        " AND id NOT IN (SELECT id FROM run ORDER BY started DESC LIMIT ?)",
        _RUNS_KEPT,
    )
