"""The first page: is anything wrong?"""

import re
import time
from collections.abc import Iterable, Mapping, Sequence
from math import ceil
from typing import Any, NamedTuple

from reach_ci.alerts.listing import listed
from reach_ci.core.durations import rough_duration
from reach_ci.core.records import rank
from reach_ci.core.text import count
from reach_ci.server.dashboard import job_rows, next_step, problems
from reach_ci.server.dashboard.problems import Problem
from reach_ci.server.dashboard.times import DAY, HOUR
from reach_ci.server.own_work import OwnWork
from reach_ci.store import alerts, history, overview, ticks
from reach_ci.store.database import Store
from reach_ci.store.overview import Row
from reach_ci.store.schedules import standings

JOB_LIMIT = 2000
JOBS_ON_A_PAGE = 100

_HEADINGS = {
    "findings": "Open findings",
    "schedules": "Failed or overdue schedules",
    "failures": "Failed runs",
    "deliveries": "Undelivered reports",
    "tasks": "Tasks that have not run",
}
_LONGEST_SILENCE = 26 * HOUR  # A daily job's pause, when the clocks go back and it starts late.


class Group(NamedTuple):
    name: str
    heading: str
    problems: list[Problem]


class HealthVerdict(NamedTuple):
    """The `tone` is a severity, "ok", or "unknown" where the store cannot vouch for the present."""

    tone: str
    headline: str


def read(store: Store, own: OwnWork | None, query: Mapping[str, str]) -> dict[str, Any]:
    jobs = overview.jobs(store, JOB_LIMIT)
    schedules = standings(store)
    by_job = job_rows.jobs_of(store, schedules)
    rows = job_rows.every_job(store, own, jobs, by_job)
    asked = query.get("page", "1")
    pages = max(ceil(len(rows) / JOBS_ON_A_PAGE), 1)
    page = min(max(int(asked), 1), pages) if re.fullmatch("[0-9]{1,6}", asked) else 1
    is_timed = any(row.next_due for row in rows)

    def next_step_of(problem: Problem) -> next_step.NextStep | None:
        run = history.exactly(store, problem.run) if problem.run and problem.is_of_a_run else None
        return next_step.after(store, own, run, by_job.get(problem.job.id)) if run else None

    kept_runs = alerts.kept_runs(store)
    found = [problems.problem_of(each, by_job.get(each.job.id), kept_runs) for each in listed(store)]
    groups = [
        Group(name, heading, [each for each in found if each.group == name and not each.is_old])
        for name, heading in _HEADINGS.items()
    ]
    old = [each for each in found if each.is_old]
    return {
        "verdict": _verdict([each for group in groups for each in group.problems], old, jobs, is_timed),
        "groups": groups,
        "old": old,
        "recent_days": problems.RECENT_DAYS,
        "is_timed": is_timed,
        "next_step_of": next_step_of,
        "not_run": ticks.not_run(store, time.time() - DAY),
        "jobs": [(row, job_rows.trend_of(store, row)) for row in rows[(page - 1) * JOBS_ON_A_PAGE :][:JOBS_ON_A_PAGE]],
        "latest_start": jobs[0]["started"] if jobs else None,
        "page": page,
        "pages": pages,
        "job_count": len(rows),
        "is_cut": len(jobs) >= JOB_LIMIT,
        "in_progress": overview.in_progress(store),
    }


def _worst_first(found: Iterable[Problem]) -> list[Problem]:
    return sorted(found, key=lambda problem: -rank(problem.severity))


def _verdict(
    current: Sequence[Problem], old: Sequence[Problem], jobs: Sequence[Row], is_scheduled: bool
) -> HealthVerdict:
    if wrong := _worst_first(each for each in current if each.severity != "info" and not each.is_known):
        return HealthVerdict(wrong[0].severity, f"{count(len(wrong), 'thing')} need{'s' * (len(wrong) == 1)} attention")
    if not jobs:
        return HealthVerdict("unknown", "No run has finished yet, so nothing is known")
    # A job with a due time would be overdue, but nothing else tells of a cron that has stopped.
    if not is_scheduled and (silence := time.time() - jobs[0]["started"]) > _LONGEST_SILENCE:
        return HealthVerdict("unknown", f"Nothing has run for {rough_duration(silence)}")
    if known := sum(each.severity != "info" for each in current):
        return HealthVerdict("unknown", f"Nothing new, but {count(known, 'known problem')} still open")
    if left := sum(each.severity != "info" for each in old):
        return HealthVerdict("unknown", f"Nothing new, but {count(left, 'old problem')} never cleared")
    return HealthVerdict("ok", "Nothing needs attention")
