"""The one place that decides what a destination is to hear of an alert."""

from msgspec import structs

from reach_ci.alerts import sources
from reach_ci.core.alert_records import Alert, AlertBook, Audience, News, Told
from reach_ci.core.records import rank

# A daily job starts a little earlier on some days than on the one before.
_SLACK_SECONDS = 300
# An error whose words differ at every run must not be news at every run. Each reminder starts the count again.
MOST_CAUSES = 4


def key_of(alert: Alert, audience: Audience) -> str:
    """The store's alert is every job's."""
    return audience.shared_key if alert.source == sources.STORE else audience.key


def news_of(alert: Alert, before: Alert | None, audience: Audience, book: AlertBook, now: float) -> News | None:
    """`before` is the alert as the run found it. "standing" is worth a line in a message, but no message."""
    if alert.manner == "shown" or alert.snooze.covers(now) or book.snooze.covers(now):
        return None
    told = alert.told.get(key_of(alert, audience))
    if alert.source == sources.DELIVERY and alert.key == audience.key:
        # A destination knows what it refuses. But of a message that may be lost, only it can tell.
        if not (alert.stands and alert.rule == sources.UNCONFIRMED):
            return None
        told = told or Told(alert.severity, alert.cause, alert.first_seen)
    if not alert.stands and told:
        return "cleared"
    if rank(alert.severity) < rank(audience.min_severity):
        return None
    if not alert.stands:
        was_unheard = before and before.state == "open" and key_of(alert, audience) not in before.told
        return "past" if was_unheard and alert.source in sources.RAISED_BETWEEN_RUNS else None
    if told is None:
        return "standing" if alert.state == "acknowledged" else "new"
    if rank(alert.severity) > rank(told.severity):
        return "worse"
    causes = told.causes.split()
    if alert.manner == "once":
        return None if alert.cause in causes else "new"
    if causes and alert.cause not in causes and len(causes) < MOST_CAUSES:
        return "new cause"
    return "reminder" if _is_reminder_due(alert, told, now) else "standing"


def _is_reminder_due(alert: Alert, told: Told, now: float) -> bool:
    if told.waiting or alert.state == "acknowledged" or not alert.remind_seconds:
        return False
    # Also when the clock has gone back, or one wrong date would mute it until that day comes.
    return abs(now - told.at) + min(_SLACK_SECONDS, alert.remind_seconds / 60) >= alert.remind_seconds


def once_told(alert: Alert, news: News, audience: Audience, now: float, waiting: str) -> Alert:
    """A message shows all that stands, so it counts as the reminder of each."""
    key = key_of(alert, audience)
    told = dict(alert.told)
    earlier = told.pop(key, None)
    if alert.stands:
        kept = earlier.causes.split() if earlier and news != "reminder" and alert.manner == "standing" else []
        causes = list(dict.fromkeys([*kept, alert.cause]))[:MOST_CAUSES]
        told[key] = Told(alert.severity, " ".join(causes), now, waiting)
    return structs.replace(alert, told=told)
