"""The builtin `alerts.changes`: make alerts of a recipe's findings and readings, and say whether there is news."""

import time
from collections import Counter
from typing import Any

from msgspec import Struct, structs

from reach_ci.alerts import sightings
from reach_ci.alerts.headings import ALL_IS_WELL
from reach_ci.alerts.news import news_of
from reach_ci.alerts.raising import alert_of
from reach_ci.calls.context import Context
from reach_ci.core.alert_records import Alert, Audience
from reach_ci.core.markup import escape_prose
from reach_ci.core.records import Finding, Severity, fingerprint, rank

_LISTED = 20


class Reading(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A number that is a finding from `warn` (major) or `critical` upwards, until it is `margin` below again."""

    rule: str
    title: str
    value: float
    warn: float | None = None
    critical: float | None = None
    margin: float | None = None
    body: str = ""
    path: str | None = None
    fingerprint: str = ""

    def __post_init__(self) -> None:
        if self.warn is None and self.critical is None:
            raise ValueError(f'the reading "{self.rule}" could never raise an alert; give it warn or critical')


def apply_rule(
    context: Context,
    *,
    findings: list[Finding] | None = None,
    readings: list[Reading] | None = None,
    unknown: list[str] | None = None,
    always: bool = False,
    remind_hours: float = 24,
) -> dict[str, Any]:
    """`unknown` has the paths that could not be looked at, whose findings therefore do not clear."""
    book, source, now = context.alerts, context.checkpoints.name, time.time()
    before = {alert.key: alert for alert in book.alerts if alert.source == source}
    seen: Counter[str] = Counter()
    measured = {_identity(reading, seen): reading for reading in readings or ()}
    graded = {key: _graded(reading, before.get(key)) for key, reading in measured.items()}
    standing = {key: finding for key, finding in graded.items() if finding}
    standing |= {_identity(finding, seen): finding for finding in findings or ()}
    hidden = context.redactor.data(unknown or [])  # As stored paths are.
    found = [structs.replace(alert_of(each, key), remind_seconds=remind_hours * 3600) for key, each in standing.items()]
    sighting = sightings.Sighting(
        source=source,
        found=context.redactor.data(found),
        unknown=[key for key, old in before.items() if old.stands and key not in standing and old.path in hidden],
        now_reads=context.redactor.data({key: measured[key].title for key in before.keys() & measured.keys()}),
        always=always,
    )
    context.checkpoints.under(sightings.STAGED_AS).keep(sighting)

    alerts = before | {each.key: each for each in sightings.after(book.alerts, sighting, book.job, "", now)}
    titles: dict[str, list[str]] = {"new": [], "worse": [], "cleared": [], "reminder": []}
    for key in (key for key in dict.fromkeys([*standing, *alerts]) if key not in sighting.unknown):
        heard = {news_of(alerts[key], before.get(key), each, book, now) for each in book.audiences or [Audience()]}
        if news := next((news for news in titles if news in heard), None):
            titles[news].append(standing[key].title if key in standing else alerts[key].title)
    new, worse, cleared, is_due = titles["new"], titles["worse"], titles["cleared"], bool(titles["reminder"])
    headline = _headline(standing, [*worse, *new], cleared, is_due)
    return {
        "send": any(titles.values()) or always,
        "findings": [structs.replace(each, fingerprint=each.fingerprint or key) for key, each in standing.items()],
        "new": new,
        "worse": worse,
        "cleared": cleared,
        "headline": headline or ("not all could be checked" if unknown else ALL_IS_WELL),
        "summary": _summary({"New": new, "Worse": worse, "Cleared": cleared}, is_due),
    }


def _identity(subject: Finding | Reading, seen: Counter[str]) -> str:
    """A title often holds the changing value, so it counts only for a finding with no path.

    The name is always a hash, since redaction could change the user's own on its way into the store.
    """
    which = subject.path or (subject.title if isinstance(subject, Finding) else "")
    name = fingerprint(subject.fingerprint) if subject.fingerprint else fingerprint(subject.rule, which)
    seen[name] += 1
    return name if seen[name] == 1 else fingerprint(name, seen[name])


def _graded(reading: Reading, before: Alert | None) -> Finding | None:
    levels: tuple[tuple[Severity, float | None], ...] = (("critical", reading.critical), ("major", reading.warn))
    for severity, threshold in levels:
        if threshold is None:
            continue
        margin = abs(threshold) * 0.05 if reading.margin is None else reading.margin
        was_there = before and before.stands and rank(before.severity) >= rank(severity)
        if reading.value >= threshold or (was_there and reading.value > threshold - margin):
            shared = {name: getattr(reading, name) for name in ("rule", "title", "body", "path", "fingerprint")}
            return Finding(severity=severity, **shared)
    return None


def _headline(standing: dict[str, Finding], news: list[str], cleared: list[str], is_due: bool) -> str:
    titles = [finding.title for finding in sorted(standing.values(), key=lambda finding: -rank(finding.severity))]
    if cleared and not news:
        more = f" and {len(cleared) - 1} more" if cleared[1:] else ""
        return f"cleared: {cleared[0]}{more}" + (f"; {len(titles)} still open" if titles else "")
    if not titles:
        return ""
    lead = next((title for title in titles if title in news), titles[0])
    return ("still: " if is_due and not news else "") + lead + (f", and {len(titles) - 1} more" if titles[1:] else "")


def _summary(groups: dict[str, list[str]], is_due: bool) -> str:
    lines = []
    for label, titles in groups.items():
        lines += [f"- {label}: {escape_prose(' '.join(title.split()))}" for title in titles[:_LISTED]]
        lines += [f"- {label}: {len(titles) - _LISTED} more"] if titles[_LISTED:] else []
    return "\n".join(lines) or ("Reminder: nothing has changed, and this still stands." if is_due else "")
