"""Work out, from the marks of the last run, where to go on in each file of one log."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from reach_ci.logs.reading.cursor import LogState, Mark
from reach_ci.logs.reading.log_file import WINDOW, LogFile, digest
from reach_ci.logs.reading.unpacking import DAMAGE


class Placement(NamedTuple):
    """A file with no mark is new. `copies` maps each copy to the live file that still holds all of it."""

    marks: dict[LogFile, Mark]
    copies: dict[LogFile, LogFile]
    homeless: list[Mark]


def place_marks(files: Sequence[LogFile], state: LogState | None) -> Placement:
    marks = state.marks if state else []
    # Only a mark that was just lost track of is given to a live file: a new log may start as an old one did.
    fits = [(file, mark) for file, mark in fitting_marks(files, marks) if not (file.is_live and mark.missed_runs)]
    is_itself = {file for file, mark in fits if file.inode == mark.inode and not mark.covered}
    # Between the copy and the truncate of copytruncate, the same lines are in two files.
    copies = {
        file: live
        for live in files
        if live.is_live
        for file in files
        if not file.is_live and file not in is_itself and file.is_start_of(live)
        # A program that starts each new file with the same line has not had it copied.
        if state is None
        or live.inode in state.live_inodes
        or file.modified >= live.modified
        or file.head.count(b"\n") > 1
    }

    def preference(fit: tuple[LogFile, Mark]) -> tuple[bool, bool, int, bool]:
        file, mark = fit
        # A live file that matches as well as a rotated one does has been truncated, and begun in the same way.
        was_rotated_before = file.inode == mark.inode and not mark.was_live and not mark.covered
        return not was_rotated_before, file.is_live, -max(mark.offset, mark.covered), file.inode != mark.inode

    placed: dict[LogFile, Mark] = {}
    taken: set[int] = set()
    for file, mark in sorted(fits, key=preference):
        if file not in placed and file not in copies and id(mark) not in taken:
            placed[file] = mark
            taken.add(id(mark))
    # What was read from a live file after it was copied is in no file now, and is not lost.
    covered = {mark.covered for mark in placed.values()}
    fitting = {id(mark) for _, mark in fits}
    return Placement(
        placed, copies, [mark for mark in marks if id(mark) not in fitting and mark.offset not in covered - {0}]
    )


def fitting_marks(files: Sequence[LogFile], marks: Sequence[Mark]) -> Iterator[tuple[LogFile, Mark]]:
    """Looked up by their first bytes, since a log of hourly files has thousands."""
    by_start: defaultdict[object, list[Mark]] = defaultdict(list)
    for mark in marks:
        by_start[mark.stamp].append(mark)
        by_start[mark.head].append(mark)
    lengths = {min(mark.offset, WINDOW) for mark in marks}
    for file in files:
        if file.is_compressed and file.stamp in by_start:
            yield from ((file, mark) for mark in by_start[file.stamp])
            continue
        with suppress(*DAMAGE):  # Reading it will say what is wrong.
            alike = [
                mark for head in {digest(file.head[:length]) for length in lengths} for mark in by_start.get(head, ())
            ]
            yield from ((file, mark) for mark in alike if mark.offset and digest(file.before(mark.offset)) == mark.tail)
