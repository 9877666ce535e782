"""A stack trace at the end of a log may be half written. Read in two runs, its halves would be two new events."""

from collections.abc import Callable
from typing import NamedTuple

from reach_ci.logs.parsing.lazy import lazy
from reach_ci.logs.parsing.split_lines import bytes_of_open_lines
from reach_ci.logs.parsing.timestamps import time_of
from reach_ci.logs.parsing.traces import LOOK_BACK, StackTrace, is_frame, is_head, record_above, trace_at

_LONGEST_TRACE = 256 * 1024
_LONGEST_HEADER = 100
_LINES_WITH_A_FRAME = 30
# Blank lines, and the sentence that joins two of Python's traces.
_LINES_BETWEEN_PARTS = 4
_ANNOUNCES_FRAMES = lazy(rb"Traceback \(most|During handling of the above|The above exception was the direct")


class _Tail(NamedTuple):
    """The lines of a trace so far, with the one before it. `is_cut` means that they show more to be missing."""

    start: int
    last: int
    is_cut: bool


def bytes_to_hold(text: bytes, is_growing: Callable[[], bool]) -> int:
    """How much of the end of `text` must wait: the first pieces of a split line, or a trace that is not finished."""
    if held := bytes_of_open_lines(text):
        return held + _bytes_of_a_trace(text[:-held], lambda: True)
    return _bytes_of_a_trace(text, is_growing)


def _bytes_of_a_trace(text: bytes, is_growing: Callable[[], bool]) -> int:
    """With the line that was logged with it.

    Most languages do not mark a trace's end, so it is taken as finished unless more is on its way.
    """
    *ending, half = text[-_LONGEST_TRACE:].rsplit(b"\n", _LINES_WITH_A_FRAME)
    if not (any(map(is_frame, ending)) or any(map(is_head, [*ending[-_LINES_BETWEEN_PARTS:], half]))):
        return 0
    is_part = len(text) > _LONGEST_TRACE
    lines = text[-_LONGEST_TRACE:].split(b"\n")[is_part:]
    tail = _tail_of(lines)
    if not tail or (is_part and not tail.start):
        return 0
    # Where frames have no time of their own, a line that has one starts the next event.
    later = (at for at in range(tail.last + 1, len(lines)) if _is_dated(lines[at]))
    if not _is_dated(lines[tail.last]) and (next_event := next(later, None)):
        return _bytes_of_a_trace(b"\n".join(lines[next_event:]), is_growing)
    return len(b"\n".join(lines[tail.start :])) if tail.is_cut or half or is_growing() else 0


def _tail_of(lines: list[bytes]) -> _Tail | None:
    """The last of the `lines` has no line end, and is often empty."""
    whole = len(lines) - 1
    floor, trace = _last_trace(lines[:whole])
    end = trace.end if trace else 0
    near = range(max(end, whole - _LINES_BETWEEN_PARTS), whole)
    is_announced = any(_ANNOUNCES_FRAMES.search(lines[at]) for at in near)
    if trace and end == near.start:
        return _Tail(_with_its_lead(lines, trace, floor), end - 1, is_announced or (trace.lacks_its_end and not near))
    head = next((at for at in (*near, whole) if is_head(lines[at])), None)
    if head is None:
        return None
    return _Tail(_with_its_lead(lines, StackTrace(head, head + 1, b""), end), head, is_announced)


def _with_its_lead(lines: list[bytes], trace: StackTrace, floor: int) -> int:
    record = record_above(lines, trace, floor)
    return max(floor, trace.start - 1) if record is None else record


def _is_dated(line: bytes) -> bool:
    return time_of(line[:_LONGEST_HEADER], 0) is not None


def _last_trace(lines: list[bytes]) -> tuple[int, StackTrace | None]:
    """Also where the one before it ends."""
    floor, last = 0, None
    for at, line in enumerate(lines):
        end = last.end if last else 0
        if at >= end and is_frame(line) and (trace := trace_at(lines, at, max(end, at - LOOK_BACK))):
            floor, last = end, trace
    return floor, last
