"""The builtin `alerts.changes`: tell of a finding when it is new, gets worse or clears, and daily while it stands."""

import time
from collections import Counter
from typing import Any

from msgspec import Struct, structs

from reach_ci.calls.context import Context
from reach_ci.core.markup import escape_prose
from reach_ci.core.records import Finding, Severity, fingerprint, rank

# A daily job starts a little earlier on some days than on the one before.
_SLACK_SECONDS = 300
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


class _Standing(Struct, frozen=True):
    """A stored format: a finding that was told of, and when last."""

    severity: Severity
    title: str
    path: str | None
    told: float


def tell_news(
    context: Context,
    *,
    findings: list[Finding] | None = None,
    readings: list[Reading] | None = None,
    unknown: list[str] | None = None,
    always: bool = False,
    remind_hours: float = 24,
) -> dict[str, Any]:
    """`unknown` has the paths that could not be looked at, whose findings therefore do not clear."""
    before = context.checkpoints.recall(dict[str, _Standing]) or {}
    seen: Counter[str] = Counter()
    measured = {_identity(reading, seen): reading for reading in readings or ()}
    graded = {name: _graded(reading, before.get(name)) for name, reading in measured.items()}
    standing = {name: finding for name, finding in graded.items() if finding}
    standing |= {_identity(finding, seen): finding for finding in findings or ()}
    hidden = context.redactor.data(unknown or [])  # As stored paths are.
    unseen = {name: old for name, old in before.items() if name not in standing and old.path in hidden}

    now = time.time()
    new = [finding.title for name, finding in standing.items() if name not in before]
    worse = [
        each.title
        for name, each in standing.items()
        if name in before and rank(each.severity) > rank(before[name].severity)
    ]
    gone = [name for name in before if name not in standing and name not in unseen]
    cleared = [measured[name].title if name in measured else before[name].title for name in gone]
    waited = max((abs(now - before[name].told) for name in standing if name in before), default=0)
    is_due = waited > 0 and 0 < remind_hours * 3600 <= waited + min(_SLACK_SECONDS, remind_hours * 60)
    send = bool(new or worse or cleared or is_due or always)

    # A message shows all that stands, so it counts as the reminder of each.
    kept = {
        name: _Standing(each.severity, each.title, each.path, now if send else before[name].told)
        for name, each in standing.items()
    }
    context.checkpoints.keep(context.redactor.data(kept | unseen))
    return {
        "send": send,
        "findings": [
            structs.replace(finding, fingerprint=finding.fingerprint or name) for name, finding in standing.items()
        ],
        "new": new,
        "worse": worse,
        "cleared": cleared,
        "headline": _headline(standing, [*worse, *new], cleared, is_due),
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


def _graded(reading: Reading, before: _Standing | None) -> Finding | None:
    levels: tuple[tuple[Severity, float | None], ...] = (("critical", reading.critical), ("major", reading.warn))
    for severity, threshold in levels:
        if threshold is None:
            continue
        margin = abs(threshold) * 0.05 if reading.margin is None else reading.margin
        was_there = before and rank(before.severity) >= rank(severity)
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
        return "all is well"
    lead = next((title for title in titles if title in news), titles[0])
    return ("still: " if is_due and not news else "") + lead + (f", and {len(titles) - 1} more" if titles[1:] else "")


def _summary(groups: dict[str, list[str]], is_due: bool) -> str:
    lines = []
    for label, titles in groups.items():
        lines += [f"- {label}: {escape_prose(' '.join(title.split()))}" for title in titles[:_LISTED]]
        lines += [f"- {label}: {len(titles) - _LISTED} more"] if titles[_LISTED:] else []
    return "\n".join(lines) or ("Reminder: nothing has changed, and this still stands." if is_due else "")
