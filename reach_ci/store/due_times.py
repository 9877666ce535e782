"""When each job that cron starts is to run next."""

import time
from typing import NamedTuple

from reach_ci.store.database import Store


class DueTime(NamedTuple):
    """`rule` says in words when the job runs, and `period` is about the seconds from one run to the next."""

    rule: str
    next_due: float
    period: float
    grace: float

    @property
    def is_overdue(self) -> bool:
        return self.next_due + self.grace < time.time()


def by_job(store: Store) -> dict[str, DueTime]:
    rows = store.query(f"SELECT job, {', '.join(DueTime._fields)} FROM due_time")
    return {job: DueTime(*rest) for job, *rest in rows}


def put(store: Store, job: str, due: DueTime) -> None:
    update = ", ".join(f"{name} = excluded.{name}" for name in DueTime._fields)
    store.query(f"INSERT INTO due_time VALUES (?, ?, ?, ?, ?) ON CONFLICT (job) DO UPDATE SET {update}", job, *due)


def make_up_for(store: Store, job: str) -> None:
    """A run that knows nothing of the rule stands in for one that was due."""
    now = time.time()
    store.query("UPDATE due_time SET next_due = ? + period WHERE job = ? AND next_due < ?", now, job, now)


def drop(store: Store, job: str) -> bool:
    """Whether it had one."""
    return bool(store.query("DELETE FROM due_time WHERE job = ? RETURNING job", job))


def is_anything_late(store: Store) -> bool:
    """A quick look, for every run. It may say yes of a schedule that is not overdue yet."""
    now = time.time()
    query = """SELECT 1 FROM due_time WHERE next_due + grace < ?
        UNION ALL SELECT 1 FROM schedule WHERE retired IS NULL AND next_due < ? - 60
        UNION ALL SELECT 1 FROM tick JOIN schedule ON schedule.id = tick.schedule
            WHERE status = 'waiting' AND ready + timeout < ?
        UNION ALL SELECT 1 FROM tick JOIN schedule ON schedule.id = tick.schedule
            WHERE status = 'running' AND started + timeout < ? LIMIT 1"""
    return bool(store.query(query, now, now, now, now))
