"""A stack trace at the end of a log may be half written. Read in two runs, its halves would be two new events."""

import re
from collections.abc import Callable

from reach_ci.toolbox.logs.parsing.times import time_of
from reach_ci.toolbox.logs.parsing.traces import LOOK_BACK, Trace, is_frame, is_head, trace_at

_LONGEST_TRACE = 256 * 1024
_LONGEST_HEADER = 100
_LINES_WITH_A_FRAME = 30
# Blank lines, and the sentence that joins two of Python's traces.
_LINES_BETWEEN_PARTS = 4
_ANNOUNCES_FRAMES = re.compile(rb"Traceback \(most|During handling of the above|The above exception was the direct")


def bytes_to_hold(text: bytes, is_growing: Callable[[], bool]) -> int:
    """How much of the end of `text` belongs to a trace that is not finished, and to the line that was logged with it.

    Most languages do not mark a trace's end, so it is taken as finished unless more is on its way.
    """
    *ending, half = text[-_LONGEST_TRACE:].rsplit(b"\n", _LINES_WITH_A_FRAME)
    if not (any(map(is_frame, ending)) or any(map(is_head, [*ending[-_LINES_BETWEEN_PARTS:], half]))):
        return 0
    lines = text[-_LONGEST_TRACE:].split(b"\n")[len(text) > _LONGEST_TRACE : -1]
    floor, trace = _last_trace(lines)
    near = range(max(trace.end if trace else 0, len(lines) - _LINES_BETWEEN_PARTS), len(lines))
    is_announced = any(_ANNOUNCES_FRAMES.search(lines[at]) for at in near)
    head = next((at for at in near if is_head(lines[at])), len(lines) if is_head(half) else None)
    if trace and trace.end >= near.start:
        start, is_cut = trace.start, trace.lacks_its_end and not near
    elif head is not None:
        start, floor, is_cut = head, trace.end if trace else 0, False
    else:
        return 0
    # Where frames have no time of their own, a line that has one starts the next event.
    last = trace.end - 1 if trace and start == trace.start else start
    if last < len(lines) and not _is_dated(lines[last]) and any(map(_is_dated, [*lines[last + 1 :], half])):
        later = next(at for at, line in enumerate([*lines, half]) if at > last and _is_dated(line))
        return bytes_to_hold(b"\n".join([*lines[later:], half]), is_growing)
    if (not start and len(text) > _LONGEST_TRACE) or not (is_cut or is_announced or half or is_growing()):
        return 0
    return sum(len(line) + 1 for line in lines[max(floor, start - 1) :]) + len(half)


def _is_dated(line: bytes) -> bool:
    return time_of(line[:_LONGEST_HEADER], 0) is not None


def _last_trace(lines: list[bytes]) -> tuple[int, Trace | None]:
    """Also where the one before it ends."""
    floor, last = 0, None
    for at, line in enumerate(lines):
        end = last.end if last else 0
        if at >= end and is_frame(line) and (trace := trace_at(lines, at, max(end, at - LOOK_BACK))):
            floor, last = end, trace
    return floor, last
