"""Jobs: the runs that share state and alerts."""

import time
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from msgspec import structs

from reach_ci.core.alert_records import Snooze
from reach_ci.core.records import fingerprint
from reach_ci.store import alerts
from reach_ci.store.database import Store

# As an audience, all the destinations that a job had when its store was migrated.
EVERYONE = "*"


class Job(NamedTuple):
    """`name` is its own if it `is_named`, and else its recipe's, made unique. `asked` hashes its command line.

    One that `is_watched` has a name, state or destinations. `seen` is 0 until a run of this release has claimed it.
    """

    id: str
    name: str
    recipe: str = ""
    host: str = ""
    is_named: bool = False
    is_watched: bool = False
    asked: str = ""
    seen: float = 0
    snoozed_since: float = 0
    snoozed_until: float = 0

    @property
    def snooze(self) -> Snooze:
        return Snooze(self.snoozed_since, self.snoozed_until)


def named(name: str, place: str, recipe: str = "") -> Job:
    return Job(fingerprint("named", name, place), name, recipe, is_named=True, is_watched=True)


def on_queue(queue: str) -> str:
    return f"queue {queue}" if queue else ""


def of_schedule(job_name: str, schedule: str, recipe: str, *, is_shared: bool) -> Job:
    """In a shared store, a schedule's id ends in its queue."""
    return named(job_name, on_queue(schedule.partition("@")[2]) if is_shared else "", PurePath(recipe).stem)


def _jobs(store: Store, condition: str, *values: object) -> list[Job]:
    return [Job(*row) for row in store.query(f"SELECT {', '.join(Job._fields)} FROM job WHERE {condition}", *values)]


def find(store: Store, job: str) -> Job | None:
    return next(iter(_jobs(store, "id = ?", job)), None)


def asked_so(store: Store, asked: str) -> Job | None:
    return next(iter(_jobs(store, "asked = ? ORDER BY seen DESC LIMIT 1", asked)), None)


def called(store: Store, name: str) -> list[Job]:
    return _jobs(store, "name = ? OR id = ? ORDER BY host, id", name, name)


def names(store: Store) -> list[str]:
    return [row[0] for row in store.query("SELECT name FROM job ORDER BY seen DESC LIMIT 1000")]


def with_alerts(store: Store) -> dict[str, Job]:
    return {job.id: job for job in _jobs(store, "id IN (SELECT job FROM alert)")}


def enter(store: Store, job: Job) -> Job:
    """The job as it is stored. In a transaction, this also keeps others off its alerts until that ends."""
    now, returning = time.time(), f"RETURNING {', '.join(Job._fields)}"
    # A clock that is set back must not make it look retired.
    rows = store.query(
        "UPDATE job SET recipe = ?, host = ?, asked = ?, is_watched = ?,"
        f" seen = CASE WHEN seen > ? THEN seen ELSE ? END WHERE id = ? {returning}",
        *(job.recipe, job.host, job.asked, job.is_watched, now, now, job.id),
    )
    if not rows:
        if not job.is_named and store.query("SELECT 1 FROM job WHERE name = ? LIMIT 1", job.name):
            job = job._replace(name=f"{job.name}-{job.id[:6]}")
        rows = store.query(
            f"INSERT INTO job ({', '.join(Job._fields)}) VALUES ({', '.join('?' * len(job))})"
            f" ON CONFLICT (id) DO UPDATE SET seen = excluded.seen {returning}",
            *job._replace(seen=now),
        )
    return Job(*rows[0])


def hold(store: Store, job: str) -> bool:
    """In a transaction, keep others off its alerts until that ends. False if there is no such job."""
    return bool(store.query("UPDATE job SET seen = seen WHERE id = ? RETURNING id", job))


def add_if_unknown(store: Store, job: Job) -> None:
    """For those who raise an alert of a job, and know less of it than its runs."""
    if not hold(store, job.id):
        enter(store, job)


def unclaimed(store: Store, among: Sequence[str]) -> list[str]:
    """The ids under which an earlier release kept a job, or under which it only ever failed to start."""
    found = _jobs(store, f"id IN ({', '.join('?' * len(among))}) AND (seen = 0 OR id = asked)", *among)
    return [job.id for job in found]


def take_over(store: Store, job: str, former: str, audiences: Sequence[str]) -> None:
    """Make all that is kept under the id `former` the job's own."""
    moved = []
    for alert in alerts.of_job(store, former):
        told = dict(alert.told)
        if everyone := told.pop(EVERYONE, None):
            told = dict.fromkeys(audiences, everyone) | told
        moved.append(structs.replace(alert, job=job, told=told))
    alerts.drop_of_job(store, former)
    alerts.save(store, moved)
    if former == job:
        return
    own = "SELECT name FROM checkpoint WHERE job = ?"
    store.query(f"UPDATE checkpoint SET job = ? WHERE job = ? AND name NOT IN ({own})", job, former, job)
    store.query("UPDATE message SET job = ? WHERE job = ? AND status = 'queued'", job, former)
    store.query("UPDATE run SET job = ? WHERE job = ?", job, former)
    store.query("DELETE FROM job WHERE id = ?", former)


def snooze(store: Store, job: str, span: Snooze) -> None:
    store.query("UPDATE job SET snoozed_since = ?, snoozed_until = ? WHERE id = ?", span.since, span.until, job)


def drop(store: Store, job: str) -> None:
    alerts.drop_of_job(store, job)
    store.query("DELETE FROM checkpoint WHERE job = ?", job)
    store.query("DELETE FROM contact WHERE job = ?", job)
    store.query("DELETE FROM job WHERE id = ?", job)


def prune(store: Store, unwatched_before: float, watched_before: float) -> None:
    gone = "seen > 0 AND seen < CASE WHEN is_watched = 1 THEN ? ELSE ? END"
    store.query(f"DELETE FROM alert WHERE job IN (SELECT id FROM job WHERE {gone})", watched_before, unwatched_before)
    store.query(f"DELETE FROM contact WHERE job IN (SELECT id FROM job WHERE {gone})", watched_before, unwatched_before)
    store.query(f"DELETE FROM job WHERE {gone}", watched_before, unwatched_before)
    known = "SELECT id FROM job WHERE seen > 0"
    store.query(f"DELETE FROM checkpoint WHERE saved < ? AND job NOT IN ({known})", watched_before)
