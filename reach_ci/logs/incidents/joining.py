"""Make incidents of one log's streaks, and events of its other errors."""

from collections.abc import Collection
from typing import NamedTuple

from reach_ci.logs.error_memory import Incident, Member
from reach_ci.logs.incidents.tracking import Spell

_TOGETHER_SECONDS = 2
_SPREADING_SECONDS = 3600
_FEWEST_TO_JOIN = 5
_MOST_MEMBERS = 50


class Onset(NamedTuple):
    """Some errors of the track `name` that are worth a word. `place` counts the lines before the first."""

    name: str
    member: Member
    spell: Spell
    place: int


class LogNews(NamedTuple):
    """`incident` is open, and `is_foretold` if its start was told as an event. `ended` was open at the last run.

    `past` began and ended in this run. Each of the `events` is errors that started together.
    """

    incident: Incident | None
    is_foretold: bool
    ended: Incident | None
    past: list[Incident]
    events: list[list[Member]]


def join(before: Incident | None, streaks: list[Onset], others: list[Onset], minute: float) -> LogNews:
    """The log has reached `minute`."""
    incidents = [before] if before else []
    parts: list[list[Onset]] = [[] for _ in incidents]
    for onset in sorted(streaks, key=lambda each: each.spell.opened):
        if not incidents or onset.spell.opened > incidents[-1].until:
            incidents.append(Incident(onset.spell.start, onset.spell.until, {}))
            parts.append([])
        incidents[-1].until = max(incidents[-1].until, onset.spell.until)
        parts[-1].append(onset)
    is_open = bool(incidents) and minute <= incidents[-1].until
    is_foretold = is_open and incidents[-1] is not before and any(each.spell.is_foretold for each in parts[-1])
    for incident, own in zip(incidents, parts, strict=True):
        if incident is not before:
            incident.start = min(each.spell.start for each in own)
        is_told = incident is before or (is_foretold and incident is incidents[-1])
        others = _take_in(incident, own, others, is_told=is_told)
    over = incidents[: len(incidents) - is_open]
    ended = over.pop(0) if over and over[0] is before else None
    return LogNews(incidents[-1] if is_open else None, is_foretold, ended, over, _together(others))


def _take_in(incident: Incident, own: list[Onset], others: list[Onset], *, is_told: bool) -> list[Onset]:
    """Gives what is left to tell apart from it."""
    names = {each.name for each in own}
    left, joining = [], []
    for onset in others:
        delay = onset.spell.start - incident.start
        is_during = delay >= -_TOGETHER_SECONDS and onset.spell.start // 60 <= incident.until
        if is_told:
            is_covered = is_during and onset.member.count >= _FEWEST_TO_JOIN and _is_expected(onset, incident)
        else:
            is_covered = onset.name in names or (bool(onset.member.first) and abs(delay) <= _TOGETHER_SECONDS)
        if not is_covered:
            left.append(onset)
        elif onset.name not in names:
            joining.append(onset)
    if is_told:
        mentioned = {*incident.members, *(each.name for each in left)}
        fresh = (each for each in own if each.name not in mentioned and not each.spell.is_foretold)
        left += [each for each in fresh if not _is_expected(each, incident)]
    for onset in sorted([*own, *joining], key=lambda each: (each.spell.start, each.place)):
        if member := incident.members.get(onset.name):
            member.count, member.last = member.count + onset.member.count, max(member.last, onset.member.last)
        elif len(incident.members) < _MOST_MEMBERS or onset.member.level == "fatal":
            incident.members[onset.name] = onset.member
    return left


def _is_expected(onset: Onset, incident: Incident) -> bool:
    """An outage spreads at first. One that has stood for long must not hide the next."""
    return onset.member.level != "fatal" and onset.spell.start - incident.start <= _SPREADING_SECONDS


def _together(onsets: list[Onset]) -> list[list[Member]]:
    groups: list[list[Member]] = []
    for member in (each.member for each in sorted(onsets, key=lambda each: (each.member.first, each.place))):
        if groups and member.first and member.first - groups[-1][0].first <= _TOGETHER_SECONDS:
            groups[-1].append(member)
        else:
            groups.append([member])
    return groups


def without(incident: Incident | None, names: Collection[str]) -> Incident | None:
    members = {name: each for name, each in incident.members.items() if name not in names} if incident else {}
    return Incident(incident.start, incident.until, members) if incident and members else None
