"""An alert as a row of the first page."""

import time
from collections.abc import Container, Sequence
from typing import NamedTuple

from reach_ci.alerts import sources
from reach_ci.alerts.listing import ListedAlert
from reach_ci.core.records import Severity
from reach_ci.server.dashboard.times import DAY, ago, clock
from reach_ci.store.jobs import Job
from reach_ci.store.schedules import Standing

# Longer than a weekly job's pause.
RECENT_DAYS = 8

_GROUPS = {
    sources.RUN: "failures",
    sources.TICKS: "schedules",
    sources.OVERDUE: "schedules",
    sources.DELIVERY: "deliveries",
    sources.QUEUE: "tasks",
    sources.STORE: "failures",
}


class Problem(NamedTuple):
    """`label` is the word on its badge, and `when` the time of `event`. One that `is_old` is only last known."""

    group: str
    label: str
    severity: Severity
    title: str
    detail: str
    where: Sequence[str | None]
    event: str
    when: float
    run: str | None
    is_known: bool
    is_old: bool
    listed: ListedAlert

    @property
    def job(self) -> Job:
        return self.listed.job

    @property
    def is_of_a_run(self) -> bool:
        return self.listed.alert.source in (sources.RUN, sources.DELIVERY)

    @property
    def snoozed(self) -> str:
        """The id of whichever is snoozed, the job or the alert."""
        if self.listed.state != "snoozed":
            return ""
        return self.job.id if self.job.snooze.covers(time.time()) else self.listed.alert.id


def problem_of(listed: ListedAlert, schedule: Standing | None, kept_runs: Container[str]) -> Problem:
    """`schedule` is that of the alert's job. One that somebody has acknowledged or snoozed `is_known`."""
    alert, job = listed
    group, is_failure = _GROUPS.get(alert.source, "findings"), alert.source in (sources.RUN, sources.TICKS)
    place = None if not alert.path or alert.title.startswith(alert.path) else alert.path
    where = [place, job.host]
    if schedule and group in ("failures", "schedules"):
        success = f"last succeeded {ago(schedule.last_success)}" if schedule.last_success else "never succeeded"
        group, where = "schedules", [job.host, schedule.timing, success]
        where += [f"due {ago(schedule.next_due)}"] * (schedule.next_due < time.time())
    # Only its job can tell that a finding or a failure is over. All else is looked at for each page.
    may_be_over = group in ("findings", "failures")
    if listed.snoozed_until:
        where.append(f"snoozed until {clock(listed.snoozed_until)[:-3]}")
    is_known = listed.state != "open"
    return Problem(
        group=group,
        label=listed.state if is_known else alert.severity if group == "findings" else alert.rule,
        severity=alert.severity,
        title=f"{job.name}: {alert.title}" if is_failure else alert.title,
        detail=alert.detail,
        where=[*where, f"alert {alert.id}"],
        event="seen" if may_be_over else "since",
        when=alert.last_seen if may_be_over else alert.first_seen,
        run=alert.run if alert.run in kept_runs else None,
        is_known=is_known,
        is_old=may_be_over and time.time() - alert.last_seen > RECENT_DAYS * DAY,
        listed=listed,
    )
