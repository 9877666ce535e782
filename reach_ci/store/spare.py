"""A second store, in memory-backed files, for the jobs that run while the real one cannot be written.

A full disk is just when alerts are needed most, and each must still be told once. A job moves here with all that
can be read of it, and moves back when the real store works again.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from reach_ci.core.records import fingerprint
from reach_ci.store.database import FILE_NAME, Store
from reach_ci.store.errors import StoreError

VARIABLE = "AGENT_REACH_SPARE_DIR"

# Marks a job whose earlier state could not be read. What it has learnt since must not replace that.
_BLIND = "#blind"
_RUNS_KEPT = 200
_OF_ALERTS = "alert IN (SELECT id FROM alert WHERE job = ?)"
_WAITING = "job = ? AND status = 'queued'"
_KEYS = {
    "job": "id",
    "checkpoint": "job, name",
    "alert": "id",
    "told": "alert, audience",
    "run": "id",
    "step": "run, number",
    "step_part": "run, path",
    "schedule": "id",
    "tick": "schedule, due",
}


def _folder(label: str) -> Path:
    """`label` is the real store's. A new folder at the same path is a new store, which inherits nothing."""
    identity: tuple[int, ...] = ()
    with suppress(OSError):
        identity = os.stat(os.path.dirname(label))[1:3]
    parent = os.environ.get(VARIABLE) or ("/dev/shm" if os.access("/dev/shm", os.W_OK) else "/tmp")
    return Path(parent, f"reach-ci-{os.getuid()}-{fingerprint(label, *identity)}")


def _is_ours(folder: Path) -> bool:
    """Anyone may have made a folder of this name."""
    try:
        status = folder.lstat()
    except OSError:
        return False
    return status.st_uid == os.getuid() and status.st_mode & 0o170077 == 0o040000


def existing(label: str) -> Store | None:
    """The caller closes it."""
    folder = _folder(label)
    with suppress(StoreError):
        return Store(folder) if _is_ours(folder) and (folder / FILE_NAME).exists() else None
    return None


def opened(label: str) -> Store | None:
    """None where no such folder can be had either."""
    folder = _folder(label)
    with suppress(OSError, StoreError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return Store(folder) if _is_ours(folder) else None
    return None


def _rows(store: Store, table: str, condition: str, job: str) -> list[dict[str, Any]]:
    return [dict(row) for row in store.query(f"SELECT * FROM {table} WHERE {condition}", job)]


def put(store: Store, table: str, rows: Sequence[dict[str, Any]], *, replaces: bool = True) -> None:
    for row in rows:
        if table == "message":  # Each store numbers its own.
            row = {name: value for name, value in row.items() if name != "id"}
            same = "run = ? AND audience = ? AND created = ?"
            store.query(f"DELETE FROM message WHERE {same}", row["run"], row["audience"], row["created"])
        update = f"UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in row)}" if replaces else "NOTHING"
        conflict = f"ON CONFLICT ({_KEYS[table]}) DO {update}" if table in _KEYS else ""
        store.query(
            f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))}) {conflict}", *row.values()
        )


def holds(spare: Store, job: str) -> bool:
    return bool(spare.query("SELECT 1 FROM job WHERE id = ?", job))


def bring_over(spare: Store, real: Store | None, jobs: Sequence[str], *, marks_blind: bool = True) -> None:
    """Copy the state, alerts and waiting messages of those `jobs` that are not here yet. The first is the run's own."""
    for job in (each for each in dict.fromkeys(jobs) if not holds(spare, each)):
        wanted = {
            "job": "id = ?",
            "checkpoint": "job = ?",
            "alert": "job = ?",
            "told": _OF_ALERTS,
            "run": f"id IN (SELECT run FROM message WHERE {_WAITING})",
            "message": f"{_WAITING} ORDER BY id",
        }
        tables = None
        with suppress(StoreError):
            tables = real and {table: _rows(real, table, condition, job) for table, condition in wanted.items()}
        if not tables:
            tables = (
                {"checkpoint": [{"job": job, "name": _BLIND, "value": "", "saved": 0}]}
                if marks_blind and job == jobs[0]
                else {}
            )
        for table, rows in tables.items():
            put(spare, table, rows)


def hand_back(real: Store, spare: Store, *, last: str) -> None:
    """Move each job that no run is working on. The job `last` goes only with all others. Raises if `real` is full."""
    with spare.transaction():
        running = spare.query("SELECT id, job FROM run WHERE status = 'running'")
        busy = {job for run, job in running if spare.locks.is_held(f"run-{run}")}
        idle = [job for (job,) in spare.query("SELECT id FROM job") if job not in busy and not (busy and job == last)]
        with real.transaction():
            for job in idle:
                _copy_back(real, spare, job)
        for job in idle:
            for table in ("alert", "checkpoint", "run"):
                spare.query(f"DELETE FROM {table} WHERE job = ?", job)
            spare.query("DELETE FROM job WHERE id = ?", job)
    spare.forget_erased()


def _copy_back(real: Store, spare: Store, job: str) -> None:
    checkpoints = _rows(spare, "checkpoint", "job = ?", job)
    is_blind = any(row["name"] == _BLIND for row in checkpoints)
    put(real, "job", _rows(spare, "job", "id = ?", job), replaces=not is_blind)
    put(real, "checkpoint", [row for row in checkpoints if row["name"] != _BLIND], replaces=not is_blind)
    alerts = _rows(spare, "alert", "job = ?", job)
    for alert in alerts:
        real.query("DELETE FROM alert WHERE id = ?", alert["id"])
    put(real, "alert", alerts)
    put(real, "told", _rows(spare, "told", _OF_ALERTS, job))
    put(real, "run", _rows(spare, "run", "job = ?", job))
    of_runs = "run IN (SELECT id FROM run WHERE job = ?)"
    for table in ("step", "step_part"):
        put(real, table, _rows(spare, table, of_runs, job))
    put(real, "message", _rows(spare, "message", f"{of_runs} ORDER BY id", job))


def make_room(spare: Store) -> None:
    """It takes memory, so it keeps only the latest runs, and any with a message."""
    spare.query(
        "DELETE FROM run WHERE status != 'running' AND id NOT IN (SELECT run FROM message)"
        " AND id NOT IN (SELECT id FROM run ORDER BY started DESC LIMIT ?)",
        _RUNS_KEPT,
    )
