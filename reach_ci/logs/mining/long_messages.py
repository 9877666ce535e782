"""Make one event of a record and the lines of its message, which have been taken for events of their own."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import compress, count
from typing import Any, NamedTuple

from reach_ci.logs.mining.classifier import EventKind
from reach_ci.logs.parsing.levels import Level, is_complaint, is_error, worse
from reach_ci.logs.parsing.long_messages import LONGEST_MESSAGE, lines_under
from reach_ci.logs.parsing.wrapping import plain

_OPENING_LINES = 3
_TELLING_LINES = 6


class _Message(NamedTuple):
    """It takes `lines` after its first. With no `summary` it is the same event as its first line alone."""

    lines: int
    summary: bytes
    level: Level


def before_an_open_message(lines: list[bytes], kinds: list[Any], end: int) -> int:
    """`end`, or the record before it whose message goes on past it."""
    near = range(end - 1, max(end - LONGEST_MESSAGE - 2, -1), -1)
    last = next((at for at in near if kinds[at] and not kinds[at].is_bare), None)
    return last if last is not None and last + len(lines_under(lines, last)) >= end else end


def join_long_messages(
    lines: list[bytes], kinds: list[Any], records: list[int], kind_of: Callable[[bytes, bytes, Level], object]
) -> None:
    for at in records:
        if texts := lines_under(lines, at):
            taken, summary, level = _message(kinds[at], lines[at], texts, kinds[at + 1 : at + 1 + len(texts)])
            kinds[at + 1 : at + 1 + taken] = [None] * taken
            if summary:
                kinds[at] = kind_of(lines[at][:-1], summary, level)


def records_above_bare_lines(kinds: list[EventKind | None], distinct: Iterable[EventKind | None]) -> list[int]:
    events = [kind for kind in distinct if kind]
    if len(bare := {kind for kind in events if kind.is_bare}) in (0, len(events)):
        return []
    are_bare = bytes(map(bare.__contains__, filter(None, kinds)))
    places = range(len(kinds)) if len(are_bare) == len(kinds) else list(compress(count(), kinds))
    return [places[each.start()] for each in re.finditer(b"\0\1", are_bare)]


def _message(lead: EventKind, line: bytes, texts: list[bytes], kinds: Sequence[EventKind | None]) -> _Message:
    """What goes to standard error has no header either, so no line that sounds like a failure is just dropped."""
    may_complain = is_complaint(lead.level) and not lead.code
    opening_lines = _OPENING_LINES if may_complain and plain(line).rstrip().endswith(b":") else 0
    taken, telling, level = 0, list[bytes](), lead.level
    for text, kind in zip(texts, kinds, strict=True):
        if text and not (kind and kind.is_bare):  # It belongs to a trace, or to a record whose form is known.
            break
        if kind:
            is_indented, has_letters = text[:1].isspace(), text.lower() != text.upper()
            if (kind.code and not is_indented) or (is_complaint(kind.level) and not may_complain):
                break
            if is_error(kind.level) and not is_indented:
                level = worse(level, kind.level)
            if is_error(kind.level) or (len(telling) < opening_lines and has_letters):
                telling.append(text.strip())
        taken += 1
    return _Message(taken, b" | ".join(telling[:_TELLING_LINES]), level)
