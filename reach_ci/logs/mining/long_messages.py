"""Make one event of a record and the lines of its message, which have been taken for events of their own."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from reach_ci.logs.mining.classifier import BLANK, NO_HEADER, STRAY_FRAMES, TIME, TIME_AND_LEVEL, EventKind
from reach_ci.logs.parsing.levels import Level, is_complaint, is_error, worse
from reach_ci.logs.parsing.long_messages import LONGEST_MESSAGE, lines_under
from reach_ci.logs.parsing.wrapping import plain

_OPENING_LINES = 3
_TELLING_LINES = 6
# After syslog's header, a line of a message may seem to have a level of its own.
_LEADS_TRIED = 4
_NO_EVENT = TIME_AND_LEVEL + 1
# In a string with a byte for each line's header.
_LESSER_HEADER_FOLLOWS = b"|".join(
    b"%c(?=%c*+[%c-%c])" % (header, _NO_EVENT, NO_HEADER, header - 1) for header in (TIME, TIME_AND_LEVEL)
)


class _Message(NamedTuple):
    """It takes `lines` after its first. With no `summary` it is the same event as its first line alone."""

    lines: int
    summary: bytes
    level: Level


def before_an_open_message(lines: list[bytes], kinds: list[Any], end: int) -> int:
    """`end`, or the record before it whose message goes on past it."""
    leads, fullest = list[int](), TIME
    for at in range(end - 1, max(end - LONGEST_MESSAGE - 2, -1), -1):
        if kinds[at] and kinds[at].header >= fullest:
            leads.append(at)
            fullest = TIME_AND_LEVEL
            if len(leads) == _LEADS_TRIED:
                break
    return min((at for at in leads if at + len(lines_under(lines, at)) >= end), default=end)


def join_long_messages(
    lines: list[bytes],
    kinds: list[Any],
    distinct: Iterable[EventKind | None],
    kind_of: Callable[[bytes, bytes, Level], object],
) -> bool:
    """Whether there was any. `lines` go on past `kinds`, where they may show that a message is too long to be one."""
    has_joined = False
    for at in _above_lesser_headers(kinds, distinct):
        if kinds[at] and (texts := lines_under(lines, at)[: len(kinds) - at - 1]):
            taken, summary, level = _message(kinds[at], lines[at], texts, kinds[at + 1 : at + 1 + len(texts)])
            lead = kind_of(lines[at][:-1], summary, level) if summary else kinds[at]
            kinds[at : at + 1 + taken] = [lead, *[None] * taken]
            has_joined |= taken > 0
    return has_joined


def _above_lesser_headers(kinds: list[EventKind | None], distinct: Iterable[EventKind | None]) -> list[int]:
    if len({kind.header for kind in distinct if kind}) < 2:
        return []
    headers = bytes([kind.header if kind else _NO_EVENT for kind in kinds])
    return [found.start() for found in re.finditer(_LESSER_HEADER_FOLLOWS, headers)]


def _message(lead: EventKind, line: bytes, texts: list[bytes], kinds: Sequence[EventKind | None]) -> _Message:
    """What goes to standard error has no header either, so no line that sounds like a failure is just dropped."""
    may_complain = is_complaint(lead.level) and not lead.code
    is_announced = may_complain and (lead.cluster.text == BLANK or plain(line).rstrip().endswith(b":"))
    # A script that prints the time now and then has the output of other programs in between.
    needs_indenting = lead.header == TIME and not may_complain
    taken, telling, level = 0, list[bytes](), lead.level
    for text, kind in zip(texts, kinds, strict=True):
        if text and (not kind or kind.is_joined or kind.cluster.text == STRAY_FRAMES):  # A trace, or a known record.
            break
        if kind:
            is_indented, has_letters = text[:1].isspace(), text.lower() != text.upper()
            if ((kind.code or needs_indenting) and not is_indented) or (is_complaint(kind.level) and not may_complain):
                break
            if is_error(kind.level) and not is_indented:
                level = worse(level, kind.level)
            if is_error(kind.level) or (is_announced and len(telling) < _OPENING_LINES and has_letters):
                telling.append(text.strip())
        taken += 1
    return _Message(taken, b" | ".join(telling[:_TELLING_LINES]), level)
