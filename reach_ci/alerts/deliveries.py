"""The alerts of destinations that have not taken their messages."""

from collections.abc import Sequence

from msgspec import structs

from reach_ci.alerts import sources
from reach_ci.alerts.keeping import keep_only
from reach_ci.core.alert_records import Alert
from reach_ci.core.text import count
from reach_ci.store import alerts, outbox
from reach_ci.store.database import Store

_LONGEST_OUTAGE_SECONDS = 3600


def note_deliveries(
    store: Store, accepted: Sequence[outbox.OutboxMessage] = (), unconfirmed: Sequence[outbox.OutboxMessage] = ()
) -> None:
    """A job has one alert for each destination that has not taken its messages."""
    stuck: dict[tuple[str, str], list[outbox.OutboxMessage]] = {}
    waiting = outbox.waiting(store)
    tried = {message.address: message for message in reversed(waiting) if message.attempts}
    for message in (each for each in waiting if each.address in tried and each.job):
        stuck.setdefault((message.job, message.audience), []).append(message)
    # Only a message that is accepted shows that the destination works again.
    works = {(message.job, message.audience) for message in accepted}
    doubted = [each for each in alerts.standing(store, sources.DELIVERY) if each.rule == sources.UNCONFIRMED]
    found = [each for each in doubted if (each.job, each.key) not in works]
    for message in unconfirmed:
        found.append(
            _of_message(message, sources.UNCONFIRMED, f"{message.label} did not confirm a message", message.detail)
        )
    found += [_of_backlog(messages, tried[messages[0].address]) for messages in stuck.values()]
    keep_only(store, sources.DELIVERY, found)


def _of_message(message: outbox.OutboxMessage, rule: str, title: str, detail: str) -> Alert:
    return Alert(
        job=message.job,
        key=message.audience,
        rule=rule,
        title=title,
        severity="major",
        detail=detail,
        cause=rule,
        run=message.run,
    )


def _of_backlog(messages: Sequence[outbox.OutboxMessage], tried: outbox.OutboxMessage) -> Alert:
    first, number = messages[0], count(len(messages), "message")
    if tried.refusals:
        alert = _of_message(first, "refused", f"{first.label} refused {number}", tried.detail)
        alert, has_lasted = structs.replace(alert, severity="critical"), tried.refusals > 1
    else:
        alert = _of_message(first, "waiting", f"{first.label} has {number} waiting", tried.detail)
        has_lasted = tried.tried - tried.created > _LONGEST_OUTAGE_SECONDS
    # What mends itself by the next try is nothing to tell the other destinations.
    return alert if has_lasted else structs.replace(alert, manner="shown")
