"""The alerts that a scheduler raises for its schedules' jobs."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from msgspec import structs

from reach_ci.alerts import sources
from reach_ci.alerts.keeping import raise_alert
from reach_ci.alerts.raising import missed_ticks
from reach_ci.core.alert_records import Alert
from reach_ci.core.errors import ReachError
from reach_ci.delivery.resolve import resolve_targets
from reach_ci.delivery.target import Target
from reach_ci.redaction.redactor import Redactor
from reach_ci.runs.contact import leave_contact
from reach_ci.scheduler.schedule import Schedule
from reach_ci.scheduler.timetable import Timetable
from reach_ci.store import alerts, jobs, schedules
from reach_ci.store.database import Store
from reach_ci.store.ticks import Tick


def _job_of(store: Store, schedule: Schedule) -> jobs.Job:
    name = schedules.job_name(store, schedule.id)
    return jobs.of_schedule(name, schedule.id, schedule.request.recipe, is_shared=store.is_shared)


def leave_contacts(store: Store, timetable: Timetable) -> None:
    """So that whoever finds a schedule overdue can tell its destinations. A store that fails is noticed elsewhere."""

    @cache
    def targets_of(to: tuple[str, ...]) -> list[Target]:
        return resolve_targets(to, timetable.settings, Redactor())

    for schedule in () if store.is_in_memory else timetable.schedules.values():
        with suppress(ReachError):
            targets = targets_of(schedule.request.to)
            leave_contact(store, _job_of(store, schedule).id, targets, timetable.settings.environment)


def raise_for(store: Store, schedule: Schedule, alert: Alert) -> None:
    raise_alert(store, _job_of(store, schedule), alert)


def of_missed(tick: Tick) -> Alert:
    return structs.replace(missed_ticks(tick.number, tick.detail), run=f"tick {tick.due}")


def still_untold(store: Store, among: Iterable[Schedule]) -> list[Schedule]:
    """Those with an alert that a scheduler raised, and may have been killed before it could tell."""
    standing = (alert for source in sources.RAISED_BETWEEN_RUNS for alert in alerts.standing(store, source))
    untold = {alert.job for alert in standing if not alert.told}
    return [each for each in among if _job_of(store, each).id in untold] if untold else []
