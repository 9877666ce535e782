"""What stands now, as people are shown it: by `alerts list`, the dashboard, the metrics and `doctor`."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Literal, NamedTuple, TypeVar

from reach_ci.alerts.sweep import sweep
from reach_ci.config.environment import Environment
from reach_ci.core.alert_records import Alert
from reach_ci.core.errors import UsageError
from reach_ci.core.records import rank
from reach_ci.store import alerts, jobs, spare
from reach_ci.store.database import Store
from reach_ci.store.errors import StoreError
from reach_ci.store.jobs import Job
from reach_ci.store.opening import has_store, label_of, open_store

State = Literal["open", "acknowledged", "snoozed", "cleared"]

T = TypeVar("T")

MOST_CLEARED = 1000


class ListedAlert(NamedTuple):
    alert: Alert
    job: Job

    @property
    def snoozed_until(self) -> float | None:
        spans = (self.alert.snooze, self.job.snooze)
        return max((span.until for span in spans if span.covers(time.time())), default=None)

    @property
    def state(self) -> State:
        return "snoozed" if self.alert.stands and self.snoozed_until else self.alert.state


def listed(store: Store, *, cleared_too: bool = False) -> list[ListedAlert]:
    """Worst first, as of the last `sweep`. The spare store has the later word on the jobs that it holds."""
    found = _of_one_store(store, cleared_too)
    if other := spare.existing(store.label):
        with closing(other):
            found |= _of_one_store(other, cleared_too=True)
    shown = (each for each in found.values() if cleared_too or each.alert.stands)
    return sorted(shown, key=lambda each: (not each.alert.stands, -rank(each.alert.severity), -each.alert.first_seen))


def _of_one_store(store: Store, cleared_too: bool) -> dict[str, ListedAlert]:
    found = alerts.standing(store) + (alerts.lately_cleared(store, MOST_CLEARED) if cleared_too else [])
    known = jobs.with_alerts(store) if found else {}
    return {each.id: ListedAlert(each, known.get(each.job, Job(each.job, each.job))) for each in found}


def listed_here(environment: Environment, *, cleared_too: bool = False) -> list[ListedAlert]:
    return where_alerts_are(environment, lambda store: listed(store, cleared_too=cleared_too))


def where_alerts_are(environment: Environment, work: Callable[[Store], T]) -> T:
    """Do `work` on the store or, if that fails and jobs have moved to the spare, there."""
    try:
        with closing(open_store(environment, patience=0) if has_store(environment) else Store(None)) as store:
            sweep(store)
            return work(store)
    except (StoreError, UsageError) as error:
        if not (other := spare.existing(label_of(environment))):
            raise
        with closing(other), suppress(UsageError):
            if jobs.names(other):
                return work(other)
        raise error from None
