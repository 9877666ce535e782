"""A row for each job: its last run, when it is due next, and how long its runs take."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from reach_ci.server.own_work import OwnWork
from reach_ci.store import due_times, jobs, overview
from reach_ci.store.database import Store
from reach_ci.store.jobs import Job
from reach_ci.store.overview import Row
from reach_ci.store.schedules import Standing

_RUNS_IN_A_TREND = 24
_FEWEST_FOR_USUAL = 3


class JobRow(NamedTuple):
    """`last` is its latest run that ended. `runnable` is the id of its schedule, if this server may start that."""

    id: str
    name: str
    host: str = ""
    last: Row | None = None
    schedule: Standing | None = None
    timing: str = ""
    next_due: float | None = None
    is_overdue: bool = False
    runnable: str = ""


class TrendBar(NamedTuple):
    """`height` is a share of the longest run's."""

    tone: str
    height: float
    seconds: float | None


class Trend(NamedTuple):
    """`usual` is the median of the good runs before the `latest`."""

    bars: list[TrendBar]
    latest: float | None
    usual: float | None
    failed: int
    in_progress: str | None


def jobs_of(store: Store, schedules: Sequence[Standing]) -> dict[str, Standing]:
    """In a shared store, a schedule whose recipe inspects its host has a job for each host, besides its own."""
    own = {
        jobs.of_schedule(each.job_name, each.id, each.recipe, is_shared=store.is_shared).id: each for each in schedules
    }
    by_id = {each.id: each for each in schedules}
    ran_as = overview.last_jobs_of_schedules(store) if store.is_shared else {}
    return {job: by_id[schedule] for schedule, job in ran_as.items() if schedule in by_id} | own


def every_job(store: Store, own: OwnWork | None, latest: Sequence[Row], by_job: dict[str, Standing]) -> list[JobRow]:
    """Those with a timetable first, by name. The others keep the order of `latest`."""
    rows = {run["job"] or run["recipe"]: JobRow(run["job"], run["name"], run["host"], run) for run in latest}
    for job_id, due in due_times.by_job(store).items():
        row = rows.get(job_id) or _without_a_run(jobs.find(store, job_id) or Job(job_id, job_id))
        rows[job_id] = row._replace(timing=due.rule, next_due=due.next_due, is_overdue=due.is_overdue)
    ours = own.schedules() if own else {}
    have_run = {each.id for job_id, each in by_job.items() if job_id in rows}
    for job_id, each in by_job.items():
        if job_id in rows or each.id not in have_run:
            have_run.add(each.id)
            rows[job_id] = (rows.get(job_id) or JobRow(job_id, ""))._replace(
                name=each.label,
                schedule=each,
                timing=each.timing,
                next_due=each.next_due,
                is_overdue=each.overdue,
                runnable=each.id if each.id in ours else "",
            )
    unknown = [each for each in ours.values() if each.id not in have_run]
    found = [*rows.values(), *(JobRow("", each.name, timing=str(each.timing), runnable=each.id) for each in unknown)]
    return sorted(found, key=lambda row: (not row.timing, row.name.casefold() if row.timing else ""))


def _without_a_run(job: Job) -> JobRow:
    return JobRow(job.id, job.name, job.host)


def trend_of(store: Store, row: JobRow) -> Trend:
    runs = overview.latest_runs(store, row.id, _RUNS_IN_A_TREND) if row.id else []
    seconds = [None if run["seconds"] is None else max(run["seconds"], 0) for run in runs]
    longest = max(filter(None, seconds), default=1)
    bars = [
        TrendBar(_tone(run), 1 if took is None else took / longest, took)
        for run, took in zip(runs, seconds, strict=True)
    ]
    *earlier, latest = [bar for bar in bars if bar.seconds is not None] or [TrendBar("", 0, None)]
    good = [bar.seconds or 0 for bar in earlier if bar.tone in ("ok", "found")]
    return Trend(
        bars,
        latest.seconds,
        median(good) if len(good) >= _FEWEST_FOR_USUAL else None,
        sum(bar.tone in ("failed", "crashed") for bar in bars),
        next((run["id"] for run in reversed(runs) if run["status"] == "running"), None),
    )


def _tone(run: Row) -> str:
    if run["status"] not in ("ok", "delivered"):
        return str(run["status"])
    return "ok" if run["severity"] in (None, "", "info") else "found"
