"""From a job's alerts and what a run saw, to each destination's message and to the alerts afterwards."""

from collections.abc import Sequence
from typing import NamedTuple

from reach_ci.alerts import sightings, sources
from reach_ci.alerts.news import key_of, news_of, once_told
from reach_ci.alerts.sightings import Sighting
from reach_ci.core.alert_records import Alert, AlertBook, Audience, News, Note
from reach_ci.core.records import Severity, rank


class Occasion(NamedTuple):
    """A run's end, or a notice between runs.

    `is_wanted` says that the recipe would send its result, which has this `severity`. If it `depends_on_news`, only
    those get it who have news of its findings. With no `can_send`, as after a signal, all else waits for the next run.
    Unless it `tells_of_itself`, the message is only filed under the `run`. Only one that `follows_delivery`
    knows how the destinations stand.
    """

    run: str
    seen: Sequence[Sighting] = ()
    is_wanted: bool = False
    depends_on_news: bool = False
    severity: Severity = "info"
    can_send: bool = True
    tells_of_itself: bool = True
    follows_delivery: bool = False


class Word(NamedTuple):
    """One message. It is `for_the_report` if the recipe asked for it."""

    notes: list[Note]
    for_the_report: bool


class Telling(NamedTuple):
    """`words` go by audience. `changed` are the alerts to save together with those messages."""

    words: dict[str, Word]
    changed: list[Alert]
    standing: list[Alert]


def decide(book: AlertBook, occasion: Occasion, now: float) -> Telling:
    before = {alert.id: alert for alert in book.alerts}
    alerts = dict(before)
    for sighting in occasion.seen:
        alerts |= {each.id: each for each in sightings.after(book.alerts, sighting, book.job, occasion.run, now)}
    audiences = book.audiences or [Audience()]
    heard = {audience: _heard(alerts, before, audience, book, occasion, now) for audience in audiences}
    judged = {each.source for each in occasion.seen if sources.is_a_step(each.source)}

    def has_news(audience: Audience, *, of_findings: bool) -> bool:
        news = (name for name, kind in heard[audience].items() if kind != "standing")
        return any((alerts[name].source in judged) == of_findings for name in news)

    is_for_all = not (occasion.depends_on_news and any(has_news(each, of_findings=True) for each in audiences))
    words = {}
    for audience in audiences:
        suits_all = (
            is_for_all and rank(occasion.severity) >= rank(audience.min_severity) and not book.snooze.covers(now)
        )
        for_the_report = occasion.is_wanted and (suits_all or has_news(audience, of_findings=True))
        is_sent = for_the_report or (occasion.can_send and has_news(audience, of_findings=False))
        if is_sent:
            notes = [_note(alerts[name], news, occasion, judged) for name, news in heard[audience].items()]
            words[audience.key] = Word(notes, for_the_report)
        for name, news in heard[audience].items():
            # News that the recipe's `when` passes over is not owed.
            if is_sent or (news != "standing" and alerts[name].source in judged):
                waiting = occasion.run if is_sent and audience.key else ""
                alerts[name] = once_told(alerts[name], news, audience, now, waiting)
    changed = [alert for name, alert in alerts.items() if alert != before.get(name)]
    return Telling(words, changed, [alert for alert in alerts.values() if alert.stands])


def _heard(
    alerts: dict[str, Alert],
    before: dict[str, Alert],
    audience: Audience,
    book: AlertBook,
    occasion: Occasion,
    now: float,
) -> dict[str, News]:
    heard: dict[str, News] = {}
    for name, alert in alerts.items():
        news = news_of(alert, before.get(name), audience, book, now)
        # A finding that nobody has looked at again may be long gone.
        if news == "reminder" and sources.is_a_step(alert.source) and alert.run != occasion.run:
            news = "standing"
        if news and (alert.source == sources.DELIVERY) != occasion.follows_delivery:
            news = "standing" if alert.stands and alert.rule == sources.UNCONFIRMED else None
        # A line in passing must not stand in for the telling that a destination has yet to get.
        if news and (news != "standing" or key_of(alert, audience) in alert.told or alert.source == sources.DELIVERY):
            heard[name] = news
    return heard


def _note(alert: Alert, news: News, occasion: Occasion, judged: set[str]) -> Note:
    is_own_failure = (
        occasion.tells_of_itself and alert.source == sources.RUN and alert.stands and alert.run == occasion.run
    )
    is_in_report = alert.source in judged and occasion.is_wanted and (alert.run == occasion.run or not alert.stands)
    return Note(
        id=alert.id,
        news=news,
        rule=alert.rule,
        title=alert.title,
        severity=alert.severity,
        detail=alert.detail,
        is_reported=is_own_failure or is_in_report,
    )
