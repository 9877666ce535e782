"""The alerts that a scheduler raises for its schedules' jobs."""

from collections.abc import Iterable

from msgspec import structs

from reach_ci.alerts import sources
from reach_ci.alerts.keeping import raise_alert
from reach_ci.alerts.raising import missed_ticks
from reach_ci.core.alert_records import Alert
from reach_ci.scheduler.schedule import Schedule
from reach_ci.store import alerts, jobs, schedules
from reach_ci.store.database import Store
from reach_ci.store.ticks import Tick


def _job_of(store: Store, schedule: Schedule) -> jobs.Job:
    name = schedules.job_name(store, schedule.id)
    return jobs.of_schedule(name, schedule.id, schedule.request.recipe, is_shared=store.is_shared)


def raise_for(store: Store, schedule: Schedule, alert: Alert) -> None:
    raise_alert(store, _job_of(store, schedule), alert)


def of_missed(tick: Tick) -> Alert:
    return structs.replace(missed_ticks(tick.number, tick.detail), run=f"tick {tick.due}")


def still_untold(store: Store, among: Iterable[Schedule]) -> list[Schedule]:
    """Those with an alert that a scheduler raised, and may have been killed before it could tell."""
    standing = (alert for source in sources.RAISED_BETWEEN_RUNS for alert in alerts.standing(store, source))
    untold = {alert.job for alert in standing if not alert.told}
    return [each for each in among if _job_of(store, each).id in untold] if untold else []
