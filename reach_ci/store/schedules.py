"""What the store knows of each schedule: how far its ticks are claimed, and how it stands."""

import time
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from reach_ci.store import ticks
from reach_ci.store.database import Store

OVERDUE_AFTER_SECONDS = 120

# An editor may empty a file while it saves. A schedule that is back this soon has lost no tick.
_BRIEFLY_GONE_SECONDS = 60


class ScheduleEntry(NamedTuple):
    """`source` names the settings file, and `timing` says in words when it is due."""

    id: str
    name: str
    source: str
    recipe: str
    timing: str
    timeout: float
    next_due: float


class Standing(NamedTuple):
    """`label` is the name, made unique where two timetables share it. The `last_` fields are None before any run.

    A schedule is overdue if nobody claimed its last tick, or if a tick has waited or run for longer than its timeout.
    A tick whose run is over has ended, even if no scheduler is left to record that.
    """

    id: str
    name: str
    source: str
    recipe: str
    timing: str
    next_due: float
    last_status: ticks.Status | None
    last_detail: str | None
    last_run: str | None
    last_finished: float | None
    last_success: float | None
    job_name: str
    label: str
    running: bool
    overdue: bool


def standings(store: Store, now: float | None = None) -> list[Standing]:
    """Every schedule that is in a timetable, by name. The store alone says so: no scheduler need be alive."""
    late = (now or time.time()) - OVERDUE_AFTER_SECONDS
    stored = Standing._fields[:-3]
    rows = store.query(f"SELECT {', '.join(stored)}, timeout FROM schedule WHERE retired IS NULL ORDER BY name, id")
    ended = _ended_unrecorded(store)
    running = {tick.schedule: tick.started or 0 for tick in ticks.running(store) if tick.schedule not in ended}
    open_since = {tick.schedule: tick.ready for tick in ticks.next_in_line(store)} | running
    names = Counter(row["name"] for row in rows)
    return [
        Standing(
            **{field: row[field] for field in stored} | ended.get(row["id"], {}),
            label=row["name"] if names[row["name"]] == 1 else f"{row['name']} ({row['id'].partition('@')[2]})",
            running=row["id"] in running,
            overdue=min(row["next_due"], open_since.get(row["id"], late) + row["timeout"]) < late,
        )
        for row in rows
    ]


def _ended_unrecorded(store: Store) -> dict[str, dict[str, Any]]:
    """A crashed run that is queued has not ended: another worker takes it up."""
    rows = store.query(
        "SELECT schedule, run.id, CASE WHEN task.timed_out = 1 THEN 'timeout' ELSE run.status END, task.error,"
        " COALESCE(run.finished, run.started) FROM tick JOIN run ON run.id = tick.run"
        " LEFT JOIN task ON task.id = run.id"
        " WHERE tick.status = 'running' AND run.status != 'running' AND (task.id IS NULL OR task.finished IS NOT NULL)"
    )
    return {
        schedule: {"last_run": run, "last_status": status, "last_detail": error or "", "last_finished": finished}
        | ({"last_success": finished} if status == "ok" else {})
        for schedule, run, status, error, finished in rows
    }


def note_resumed(store: Store, run_id: str) -> None:
    """The run has succeeded after all."""
    update = "UPDATE schedule SET last_status = 'ok', last_detail = '', last_finished = ?, last_success = ?"
    store.query(f"{update} WHERE last_run = ?", time.time(), time.time(), run_id)


def of_run(store: Store, run_id: str) -> str | None:
    """The id of the schedule whose tick started it."""
    return next((row[0] for row in store.query("SELECT schedule FROM tick WHERE run = ?", run_id)), None)


def register(store: Store, entries: Sequence[ScheduleEntry], now: float) -> None:
    """A new schedule starts now. So does a new timing, unless a tick of the old one is still to be made up for.

    Its job has its name, or its id if another timetable's schedule has that name already.
    """
    is_taken = "? = 0 AND EXISTS (SELECT 1 FROM schedule WHERE job_name = ? AND id != ? AND retired IS NULL)"
    afresh = "(schedule.retired < ? OR (schedule.timing != excluded.timing AND schedule.next_due > excluded.claimed))"
    long_gone = now - _BRIEFLY_GONE_SECONDS
    with store.transaction():
        for entry in sorted(entries):  # One order, so that two schedulers cannot deadlock.
            store.query(
                f"INSERT INTO schedule ({', '.join(ScheduleEntry._fields)}, claimed, job_name)"
                f" VALUES (?, ?, ?, ?, ?, ?, ?, ?, CASE WHEN {is_taken} THEN ? ELSE ? END)"
                " ON CONFLICT (id) DO UPDATE SET source = excluded.source, recipe = excluded.recipe,"
                " timing = excluded.timing, timeout = excluded.timeout, retired = NULL,"
                " job_name = CASE WHEN schedule.retired < ? THEN excluded.job_name ELSE schedule.job_name END,"
                f" claimed = CASE WHEN {afresh} THEN excluded.claimed ELSE schedule.claimed END,"
                f" next_due = CASE WHEN {afresh} THEN excluded.next_due ELSE schedule.next_due END",
                *(*entry, now, int(store.is_shared), entry.name, entry.id, entry.id, entry.name, *[long_gone] * 3),
            )


def of_sources(store: Store, sources: Collection[str]) -> set[str]:
    rows = store.query("SELECT id, source FROM schedule WHERE retired IS NULL")
    return {row["id"] for row in rows if row["source"] in sources}


def retire(store: Store, schedule: str) -> None:
    with store.transaction():
        store.query("UPDATE schedule SET retired = ? WHERE id = ?", time.time(), schedule)
        ticks.withdraw(store, schedule, "the schedule was removed")


def is_current(store: Store, schedule: str) -> bool:
    return bool(store.query("SELECT 1 FROM schedule WHERE id = ? AND retired IS NULL", schedule))


def job_name(store: Store, schedule: str) -> str:
    rows = store.query("SELECT job_name FROM schedule WHERE id = ?", schedule)
    return str(rows[0][0]) if rows else schedule.partition("@")[0]


def claimed_until(store: Store, among: Sequence[str]) -> dict[str, float]:
    if len(among) == 1:
        rows = store.query("SELECT id, claimed FROM schedule WHERE id = ?", among[0])
    else:
        rows = store.query("SELECT id, claimed FROM schedule")
    return {row[0]: row[1] for row in rows}


def claim(store: Store, schedule: str, seen: float, until: float, next_due: float) -> bool:
    """Take the ticks after `seen`. False if another scheduler has moved on from there."""
    return bool(
        store.query(
            "UPDATE schedule SET claimed = ?, next_due = ?, retired = NULL WHERE id = ? AND claimed = ? RETURNING id",
            *(until, next_due, schedule, seen),
        )
    )


def rewind(store: Store, schedule: str, now: float, next_due: float) -> None:
    """Forget a future that a wrong clock claimed."""
    with store.transaction():
        store.query("DELETE FROM tick WHERE schedule = ? AND due > ? AND status != 'running'", schedule, now)
        store.query("UPDATE schedule SET claimed = ?, next_due = ? WHERE id = ?", now, next_due, schedule)
