"""The timetable beside what the store knows of it, as `schedule list` and `schedule ticks` show them."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import tzinfo
from typing import Any

from reach_ci.config.environment import Environment
from reach_ci.core.errors import UsageError
from reach_ci.core.events import say_nothing
from reach_ci.core.text import suggest
from reach_ci.runs.trusted_settings import trusted_settings
from reach_ci.scheduler.timetable import Timetable
from reach_ci.scheduler.zones import local_time
from reach_ci.store import schedules, ticks
from reach_ci.store.database import Store
from reach_ci.store.opening import has_store, open_store


@contextmanager
def _opened(environment: Environment) -> Iterator[Store]:
    with closing(open_store(environment) if has_store(environment) else Store(None)) as store:
        yield store


def _time(instant: float | None, zone: tzinfo) -> str | None:
    return None if instant is None else local_time(instant, zone)


def listing(timetable: Timetable) -> list[dict[str, Any]]:
    now = time.time()
    with _opened(timetable.settings.environment) as store:
        standings = {each.id: each for each in schedules.standings(store)}
        not_run = ticks.not_run(store, now - 86_400)
    rows = []
    for schedule in timetable.schedules.values():
        standing, zone = standings.get(schedule.id), schedule.timing.zone
        last = None
        if standing and standing.last_status:
            last = {"status": standing.last_status, "detail": standing.last_detail, "run_id": standing.last_run}
            last["finished"] = _time(standing.last_finished, zone)
        rows.append(
            {
                "name": schedule.name,
                "recipe": schedule.request.recipe,
                "when": str(schedule.timing),
                "next": local_time(next(schedule.timing.after(now)), zone),
                "last": last,
                "last_success": _time(standing.last_success if standing else None, zone),
                "running": bool(standing and standing.running),
                "overdue": bool(standing and standing.overdue),
                "missed": not_run[schedule.id, "missed"],
                "skipped": not_run[schedule.id, "skipped"],
            }
        )
    return rows


def record(timetable: Timetable, name: str | None, limit: int) -> list[dict[str, Any]]:
    """The latest ticks, newest first."""
    chosen = [timetable.named(name)] if name else list(timetable.schedules.values())
    found = []
    with _opened(timetable.settings.environment) as store:
        for schedule in chosen:
            found += [(tick, schedule) for tick in ticks.recent(store, limit, schedule.id)]
            found = sorted(found, key=lambda pair: -pair[0].due)[:limit]
    return [
        {
            "name": schedule.name,
            "due": local_time(tick.due, schedule.timing.zone),
            "status": tick.status,
            "number": tick.number,
            "run_id": tick.run,
            "detail": tick.detail,
        }
        for tick, schedule in found
    ]


def forget(label: str) -> str:
    environment = trusted_settings(say_nothing)[1]
    with _opened(environment) as store:
        by_label = {each.label: each for each in schedules.standings(store)}
        if label not in by_label:
            raise UsageError(f'the store has no schedule "{label}"; {suggest(label, by_label)}')
        schedules.retire(store, by_label[label].id)
    return f"{label} of {by_label[label].source}"
