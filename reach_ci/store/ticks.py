"""The ticks of schedules, from their claim to their end. Each change is conditional, so one scheduler wins it."""

import time
from collections import Counter
from typing import Literal, NamedTuple

from reach_ci.store.database import Store

Status = Literal["waiting", "running", "ok", "failed", "timeout", "crashed", "stopped", "skipped", "missed"]


class Tick(NamedTuple):
    """It may start at `ready`, which is `due` plus any jitter. `owner` is a lock that is held while it runs."""

    schedule: str
    due: float
    status: Status
    number: int = 1
    detail: str = ""
    claimed: float = 0
    ready: float = 0
    run: str | None = None
    owner: str | None = None
    started: float | None = None
    finished: float | None = None


def _ticks(store: Store, condition: str, *values: object) -> list[Tick]:
    rows = store.query(f"SELECT {', '.join(Tick._fields)} FROM tick WHERE {condition}", *values)
    return [Tick(*row) for row in rows]


def add(store: Store, tick: Tick) -> None:
    store.query(
        "INSERT INTO tick (schedule, due, status, number, detail, claimed, ready) VALUES (?, ?, ?, ?, ?, ?, ?)"
        " ON CONFLICT DO NOTHING",
        *tick[:7],
    )


def find(store: Store, schedule: str, due: float) -> Tick | None:
    return next(iter(_ticks(store, "schedule = ? AND due = ?", schedule, due)), None)


def running(store: Store) -> list[Tick]:
    return _ticks(store, "status = 'running'")


def without_a_live_queued_run(store: Store) -> list[Tick]:
    live = "SELECT 1 FROM task WHERE task.id = tick.run AND task.finished IS NULL"
    return _ticks(store, f"status = 'running' AND NOT EXISTS ({live})")


def waiting_counts(store: Store) -> Counter[str]:
    rows = store.query("SELECT schedule, COUNT(*) FROM tick WHERE status = 'waiting' GROUP BY schedule")
    return Counter({row[0]: row[1] for row in rows})


def waiting_because(store: Store, detail: str) -> set[str]:
    rows = store.query("SELECT DISTINCT schedule FROM tick WHERE status = 'waiting' AND detail = ?", detail)
    return {row[0] for row in rows}


def next_in_line(store: Store) -> list[Tick]:
    """The oldest waiting tick of each schedule that has none running, the earliest first."""
    return _ticks(
        store,
        "(schedule, due) IN (SELECT schedule, MIN(due) FROM tick WHERE status = 'waiting' GROUP BY schedule)"
        " AND schedule NOT IN (SELECT schedule FROM tick WHERE status = 'running') ORDER BY ready",
    )


def start(store: Store, tick: Tick, run_id: str, owner: str) -> Tick | None:
    """None if another scheduler was first."""
    now = time.time()
    won = store.query(
        "UPDATE tick SET status = 'running', run = ?, owner = ?, started = ?"
        " WHERE schedule = ? AND due = ? AND status = 'waiting' RETURNING due",
        *(run_id, owner, now, tick.schedule, tick.due),
    )
    return tick._replace(status="running", run=run_id, owner=owner, started=now) if won else None


def hasten(store: Store, tick: Tick) -> None:
    store.query("UPDATE tick SET ready = due WHERE schedule = ? AND due = ?", tick.schedule, tick.due)


def put_back(store: Store, tick: Tick) -> None:
    """For a tick whose run never began."""
    store.query(
        "UPDATE tick SET status = 'waiting', run = NULL, owner = NULL, started = NULL"
        " WHERE schedule = ? AND due = ? AND run = ? AND status = 'running'",
        *(tick.schedule, tick.due, tick.run),
    )


def finish(store: Store, tick: Tick, status: Status, detail: str) -> bool:
    """False if another scheduler has recorded its end."""
    now = time.time()
    with store.transaction():
        won = store.query(
            "UPDATE tick SET status = ?, detail = ?, finished = ?"
            " WHERE schedule = ? AND due = ? AND run = ? AND status = 'running' RETURNING due",
            *(status, detail, now, tick.schedule, tick.due, tick.run),
        )
        if won:
            store.query(
                "UPDATE schedule SET last_status = ?, last_detail = ?, last_run = ?, last_finished = ?,"
                " last_success = COALESCE(?, last_success) WHERE id = ?",
                *(status, detail, tick.run, now, now if status == "ok" else None, tick.schedule),
            )
    return bool(won)


def withdraw(store: Store, schedule: str, detail: str, due: float | None = None) -> None:
    """Skip the schedule's waiting ticks, or just the one that was `due` then."""
    store.query(
        "UPDATE tick SET status = 'skipped', detail = ?"
        " WHERE schedule = ? AND status = 'waiting' AND due = COALESCE(?, due)",
        *(detail, schedule, due),
    )


def recent(store: Store, limit: int, schedule: str | None = None) -> list[Tick]:
    if schedule:
        return _ticks(store, "schedule = ? ORDER BY due DESC LIMIT ?", schedule, limit)
    return _ticks(store, "due > 0 ORDER BY due DESC LIMIT ?", limit)


def not_run(store: Store, since: float) -> Counter[tuple[str, Status]]:
    """How many ticks of each schedule were lately found missed, or skipped."""
    rows = store.query(
        "SELECT schedule, status, SUM(number) FROM tick WHERE status IN ('missed', 'skipped') AND claimed > ?"
        " GROUP BY schedule, status",
        since,
    )
    return Counter({(row[0], row[1]): int(row[2]) for row in rows})


def prune(store: Store, oldest_kept: float) -> None:
    store.query(
        "DELETE FROM tick WHERE due < ? AND claimed < ? AND status NOT IN ('waiting', 'running')",
        *(oldest_kept, oldest_kept),
    )
    store.query("DELETE FROM schedule WHERE retired < ?", oldest_kept)
