"""The list of runs: from an address's query to filters, and back."""

from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from math import isfinite
from typing import Any, cast
from urllib.parse import urlencode

from reach_ci.core.errors import UsageError
from reach_ci.core.records import SEVERITIES, Severity
from reach_ci.core.text import suggest
from reach_ci.redaction.redactor import Redactor
from reach_ci.server.dashboard import job_rows
from reach_ci.server.dashboard.times import DAY
from reach_ci.server.own_work import OwnWork
from reach_ci.store import jobs, overview, ticks
from reach_ci.store.database import Store
from reach_ci.store.overview import Filters, PagePosition
from reach_ci.store.schedules import standings

PAGE_SIZE = 50

_STATUSES = ("ok", "failed", "crashed", "delivered", "running")
_KEYS = ("q", "recipe", "job", "host", "status", "severity", "until")
_LONGEST_VALUE = 1000


def read(store: Store, own: OwnWork | None, query: Mapping[str, str]) -> dict[str, Any]:
    given = {key: query.get(key, "").strip() for key in (*_KEYS, "before")}
    for key, value in given.items():
        if len(value) > _LONGEST_VALUE or "\0" in value:
            raise UsageError(f"{key} must be text of at most {_LONGEST_VALUE:,} characters")
    given = Redactor().data(given)  # The form shows it again. No stored text has a credential to be found by.
    for key, choices in (("status", _STATUSES), ("severity", SEVERITIES)):
        given[key] = given[key].lower()
        if given[key] and given[key] not in choices:
            raise UsageError(f'there is no {key} "{given[key]}"; {suggest(given[key], choices)}')
    severity = cast(Severity, given["severity"]) if given["severity"] else None
    filters = Filters(given["recipe"], given["job"], given["host"], given["status"], severity, given["q"])
    top = _end_of(given["until"]) if given["until"] else None
    before = _place(given["before"]) if given["before"] else top
    rows, following = overview.runs(store, filters, before, PAGE_SIZE)
    recipes, hosts = overview.recipes_and_hosts(store)
    kept = {key: given[key] for key in _KEYS if given[key]}

    def address(position: PagePosition | None) -> str:
        is_inside = position and not (top and position >= top)
        place = {"before": f"{position.started!r}_{position.id}"} if position and is_inside else {}
        return f"/runs?{urlencode(kept | place)}"

    is_first = not given["before"]
    return {
        **_of_the_job(store, own, given["job"]),
        "rows": rows,
        "given": given,
        "is_filtered": bool(kept),
        "choices": {"recipe": recipes, "host": hosts, "status": _STATUSES, "severity": SEVERITIES},
        "newest": None if is_first else address(None),
        "newer": address(overview.page_before(store, filters, before, PAGE_SIZE)) if before and not is_first else None,
        "older": following and address(following),
        "searched_to": following.started if following and len(rows) < PAGE_SIZE else None,
    }


def _of_the_job(store: Store, own: OwnWork | None, job_id: str) -> dict[str, Any]:
    if not job_id:
        return {"job": None, "job_rows": []}
    rows = job_rows.every_job(
        store, own, overview.latest_ended(store, job_id), job_rows.jobs_of(store, standings(store))
    )
    return {
        "job": jobs.find(store, job_id),
        "job_rows": [(row, job_rows.trend_of(store, row)) for row in rows if row.id == job_id],
        "not_run": ticks.not_run(store, datetime.now().timestamp() - DAY),
    }


def _place(text: str) -> PagePosition:
    started, _, run_id = text.partition("_")
    try:
        if isfinite(moment := float(started)):
            return PagePosition(moment, run_id)
    except ValueError:
        pass
    raise UsageError("this is not the address of a page of runs; start again from the newest")


def _end_of(day: str) -> PagePosition:
    try:
        return PagePosition(datetime.combine(date.fromisoformat(day) + timedelta(days=1), time()).timestamp())
    except (ValueError, OverflowError):
        raise UsageError(f'"{day}" is not a day; write it as 2026-01-31') from None
