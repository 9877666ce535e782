"""From what was seen to what stands."""

from collections.abc import Iterable

from msgspec import Struct, structs

from reach_ci.core.alert_records import Alert
from reach_ci.core.records import rank

# A step stages its sighting as a checkpoint of this name, so it counts exactly when the step's other state does.
STAGED_AS = "#alerts"


class Sighting(Struct, frozen=True, kw_only=True):
    """All that one source finds wrong. Its other alerts clear, except the keys in `unknown`.

    `now_reads` has, by key, a better title for one that clears. With `always`, the report goes out regardless.
    A stored format, as part of a saved step.
    """

    source: str
    found: list[Alert] = []
    unknown: list[str] = []
    now_reads: dict[str, str] = {}
    always: bool = False


def after(alerts: Iterable[Alert], sighting: Sighting, job: str, run: str, now: float) -> list[Alert]:
    """The alerts of the sighting's source that it has a word on, as they now are."""
    before = {alert.key: alert for alert in alerts if alert.source == sighting.source}
    seen = []
    for found in sighting.found:
        found = structs.replace(found, job=job, source=sighting.source, run=run, first_seen=now, last_seen=now)
        seen.append(seen_again(before.pop(found.key), found) if found.key in before else found)
    gone = (alert for key, alert in before.items() if alert.stands and key not in sighting.unknown)
    return seen + [cleared(alert, now, sighting.now_reads.get(alert.key, "")) for alert in gone]


def seen_again(old: Alert, new: Alert) -> Alert:
    is_the_same = old.stands and rank(new.severity) <= rank(old.severity) and old.cause in ("", new.cause)
    # One that has eased is news again when it gets worse.
    told = {
        audience: structs.replace(each, severity=min(each.severity, new.severity, key=rank))
        for audience, each in old.told.items()
    }
    return structs.replace(
        new,
        job=old.job,
        state=old.state if is_the_same else "open",
        first_seen=old.first_seen if old.stands else new.first_seen,
        snooze=old.snooze,
        told=told,
    )


def cleared(alert: Alert, now: float, title: str = "") -> Alert:
    told = alert.told if alert.manner == "standing" else {}
    if title:  # The detail was of the old reading.
        alert = structs.replace(alert, title=title, detail="")
    return structs.replace(alert, state="cleared", last_seen=now, told=told)
