"""Read one file on from its mark."""

import time
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from reach_ci.core.deadline import Deadline
from reach_ci.logs.parsing.unfinished import bytes_to_hold
from reach_ci.logs.reading.cursor import Mark
from reach_ci.logs.reading.form import SAMPLE, Form
from reach_ci.logs.reading.lines import BLOCK, whole_lines
from reach_ci.logs.reading.log_file import WINDOW, LogFile, digest

# A last line with no line end, or a stack trace with no end, is taken to be half written for this long.
_UNFINISHED_SECONDS = 3600


class Advance(NamedTuple):
    """A block of lines and the mark after it. `is_paused` means that there is more, but no time for it."""

    lines: bytes
    mark: Mark
    is_end: bool
    is_paused: bool
    is_misread: bool


def advance(file: LogFile, form: Form, mark: Mark, budget: Deadline) -> Iterator[Advance]:
    """There is one block even after the budget, so that a busy log cannot starve the others.

    The blocks end early if the file is truncated meanwhile. A file that does not start as `form` says is refused, so
    that its lines wait for the right encoding. Damage further on must not hold up the lines after it.
    """
    is_final = not file.is_live or time.time() - file.modified > _UNFINISHED_SECONDS
    offset = min(max(mark.offset, mark.covered), file.length) if mark.covered else mark.offset
    tail, mid_line = file.before(offset), mark.mid_line
    is_end = is_paused = False
    if offset == mark.offset > 0 and digest(tail) != mark.tail:
        return
    if form.is_wide and offset % 2:  # The file was cut inside a character when it was marked.
        offset, tail = offset - 1, file.before(offset - 1)
    if file.is_compressed or offset < file.size:
        form.check(file.start)
    while not (is_end or is_paused):
        # The bytes before are read again with each block: if they differ, the file was truncated under us.
        data = file.read(offset - len(tail), len(tail) + BLOCK)
        if not data.startswith(tail) or (offset < WINDOW and not file.head.startswith(data[:WINDOW])):
            return
        new = data[len(tail) :]
        is_end = len(new) < BLOCK
        is_paused = not (is_end or budget.remaining)
        to_hold = (
            partial(bytes_to_hold, is_growing=file.is_growing) if is_end else _before_a_pause if is_paused else None
        )
        lines, used, mid_line = whole_lines(new, form, mid_line=mid_line, is_last=is_end and is_final, to_hold=to_hold)
        # With the lines before them, so that one damaged line is not taken for most of a log.
        is_misread = not form.is_wide and form.misreads(new[: min(used, SAMPLE)]) and form.misreads(data)
        reached = len(tail) + used
        offset, tail = offset + used, data[max(0, reached - WINDOW) : reached]
        if not is_end and not tail.strip(b"\0"):
            offset = max(offset, file.next_data(offset))
        stamp = file.stamp if is_end and file.is_compressed else None
        mark = file.mark(offset, tail, mid_line=mid_line, stamp=stamp, was_live=file.is_live)
        yield Advance(lines, mark, is_end, is_paused, is_misread)


def _before_a_pause(text: bytes) -> int:
    held = bytes_to_hold(text, lambda: True)
    return held if held < len(text) // 2 else 0


def at_its_end(file: LogFile) -> Mark:
    if file.is_compressed:
        return Mark(inode=file.inode, stamp=file.stamp)
    tail = file.before(file.size)
    return file.mark(file.size, tail, mid_line=bool(tail) and not tail.rstrip(b"\0").endswith((b"\n", b"\r")))
