"""Raise and clear alerts in the store, outside any run's commit."""

import time
from collections.abc import Iterable

from msgspec import structs

from reach_ci.alerts.sightings import cleared, seen_again
from reach_ci.core.alert_records import Alert
from reach_ci.store import alerts, jobs
from reach_ci.store.database import Store
from reach_ci.store.jobs import Job


def raise_alert(store: Store, job: Job, alert: Alert) -> None:
    """Raising it again for the same `run` does nothing, even if it has cleared since."""
    now = time.time()
    new = structs.replace(alert, job=job.id, first_seen=now, last_seen=now)
    with store.transaction(alone=False):
        jobs.add_if_unknown(store, job)
        old = next(iter(alerts.starting_with(store, new.id)), None)
        if not (old and old.run and old.run == new.run):
            alerts.save(store, [seen_again(old, new) if old else new], [old] if old else [])


def keep_only(store: Store, source: str, found: Iterable[Alert]) -> None:
    """`found` is all that stands of this source, in any job. Nothing is written unless something has changed."""
    now = time.time()
    new = {
        each.id: each
        for each in (structs.replace(each, source=source, first_seen=now, last_seen=now) for each in found)
    }
    standing = {each.id: each for each in alerts.standing(store, source)}

    def gist(alert: Alert) -> tuple[object, ...]:
        return alert.rule, alert.title, alert.detail, alert.manner

    changed = [each for name, each in new.items() if name not in standing or gist(each) != gist(standing[name])]
    gone = [each for name, each in standing.items() if name not in new]
    if changed or gone:
        with store.transaction(alone=False):
            old = {each.id: each for alert in changed for each in alerts.starting_with(store, alert.id)}
            alerts.save(
                store, (seen_again(old[each.id], each) if each.id in old else each for each in changed), old.values()
            )
            alerts.save(store, (cleared(each, now) for each in gone), gone)
