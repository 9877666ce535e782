"""What is new in some logs since a cursor."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from typing import NamedTuple

from msgspec import structs

from reach_ci.core.deadline import Deadline
from reach_ci.core.decoding import encoding_named
from reach_ci.core.errors import ToolError
from reach_ci.core.text import byte_size, printable_path
from reach_ci.logs.reading import journald
from reach_ci.logs.reading.archive import find_archive
from reach_ci.logs.reading.cursor import Cursor, LogState, Mark
from reach_ci.logs.reading.discovery import match_patterns, open_log
from reach_ci.logs.reading.form import Undecodable, form_of
from reach_ci.logs.reading.lines import BLOCK
from reach_ci.logs.reading.listings import Listings
from reach_ci.logs.reading.log_file import LogFile
from reach_ci.logs.reading.naming import base_name, log_name
from reach_ci.logs.reading.read_from_mark import advance, at_its_end
from reach_ci.logs.reading.rotation import Placement, place_marks
from reach_ci.logs.reading.streams import STANDARD_INPUT, file_blocks, name_of
from reach_ci.logs.reading.unpacking import DAMAGE, what_is_wrong

_RUNS_TO_KEEP_LOOKING = 3


class LogBlock(NamedTuple):
    """Whole lines, each ending in a line feed. `source` is a log's name, which rotation does not change."""

    source: str
    data: bytes


class LogReader:
    """Use up `blocks()`, then store `cursor` together with what was made of them.

    Reading stops once `seconds` have passed, the consumer's time included. `backlog` then has, by source, about how
    many bytes are left (0 if that is unknown). `problems` are failures; `losses` say, by source, why lines are gone.
    `bytes_to_read` has, by source, how much was new in the file that is being read.
    """

    def __init__(
        self,
        paths: Sequence[str],
        journal_selection: str,
        cursor: Cursor | None,
        deadline: Deadline,
        seconds: float,
        encoding: str = "",
    ) -> None:
        encoding_named(encoding)  # A wrong name is refused even when there is nothing to read.
        self._encoding = encoding
        self.sources: set[str] = set()
        self.problems: list[str] = []
        self.warnings: list[str] = []
        self.losses: dict[str, str] = {}
        self.backlog: dict[str, int] = {}
        self.bytes_to_read: dict[str, int] = {}
        self.half_written: set[str] = set()
        self.is_baseline = not (cursor and cursor.caught_up)
        self._paths = paths
        self._journal = journal_selection
        self._earlier = cursor or Cursor(time=float("inf"))
        self._deadline = deadline
        self._budget = Deadline(seconds)
        self._started = time.time()
        self._logs: dict[str, LogState] = {}
        self._journal_place = journald.JournalPosition(self._earlier.journal, self._earlier.journal_end)
        self._refused: set[str] = set()
        self._listings = Listings()
        self._claimed: set[tuple[str, int]] = set()

    @property
    def cursor(self) -> Cursor:
        caught_up = self._earlier.caught_up or (not self.backlog and bool(self.sources - self._refused))
        last, end = self._journal_place
        return Cursor(time=self._started, logs=self._logs, journal=last, journal_end=end, caught_up=caught_up)

    def shown(self, source: str) -> str:
        """A log's own name may be no file's: that of day-2027-01-02.log is day.log."""
        state = self._logs.get(source) or self._earlier.logs.get(source)
        return (state and state.shown) or source

    def blocks(self) -> Iterator[LogBlock]:
        named, self.problems = match_patterns([path for path in self._paths if path != STANDARD_INPUT])
        if STANDARD_INPUT in self._paths:  # It cannot be read again, so it has no budget.
            self.sources.add(name_of(STANDARD_INPUT))
            yield from (LogBlock(name_of(STANDARD_INPUT), data) for data in file_blocks(STANDARD_INPUT, self._encoding))
        # Known logs first, so that a file of theirs under a new name is not taken for a new log.
        for name in dict.fromkeys([*self._earlier.logs, *named]):
            yield from (LogBlock(name, data) for data in self._read_log(name, named.get(name, [])) if data)
        if journald.is_wanted(self._journal):
            yield from (LogBlock("journal", data) for data in self._read_journal() if data)

    def _read_journal(self) -> Iterator[bytes]:
        entries = journald.Journald(self._journal, self._journal_place, self._deadline)
        try:
            for data in entries.blocks():
                self._deadline.check()
                yield data
                self._journal_place = entries.place
                if len(data) >= BLOCK and not self._budget.remaining:
                    self.backlog["journal"] = 0
                    break
            self.sources.add("journal")
            self.warnings += [
                f'The journal has nothing of the unit "{unit}"; check its name' for unit in entries.unseen
            ]
        except ToolError as error:
            self._deadline.check()
            self.problems.append(str(error))
        if entries.has_gap:
            self.losses["journal"] = "The entry that was read last has been vacuumed, and later ones may have been too."

    def _read_log(self, name: str, named: list[str]) -> Iterator[bytes]:
        state = self._earlier.logs.get(name)
        is_there = named and (not state or os.path.exists(named[0]))
        folder = state.folder if state and not is_there else os.path.dirname(os.path.realpath(named[0]))
        archive, moved_to = state.archive if state else "", ""
        with ExitStack() as stack:
            files, placement, problems = self._open(name, named, [folder, archive], stack)
            lost = [mark for mark in placement.homeless if (mark.was_live or mark.unread) and not mark.missed_runs]
            if (
                lost
                and name in named
                and not problems
                and (moved_to := find_archive(name, folder, lost, self._listings))
            ):
                stack.close()
                files, placement, problems = self._open(name, named, [folder, archive := moved_to], stack)
            self.problems += problems
            self._claimed |= {(folder, file.inode) for file in files}
            if any(file.is_named for file in files):
                self.sources.add(name)
            marks: dict[LogFile, Mark] = {}
            for file in sorted(files, key=lambda file: (file.is_live, file.modified)):
                if file in placement.copies:
                    continue
                is_first_look = state is None or os.path.dirname(file.path) == moved_to
                is_history = is_first_look and not file.is_named and file.modified <= self._earlier.time
                marks[file] = placement.marks.get(file) or (at_its_end(file) if is_history else Mark(inode=file.inode))
                yield from self._read_file(name, file, marks)
            grown = [file.path for file, mark in marks.items() if file.is_named and _has_moved(mark, file, placement)]
            for copy, live in placement.copies.items():
                offset = min(copy.length, marks[live].offset)
                marks[copy] = copy.mark(
                    offset, copy.before(offset), covered=marks[live].offset, mid_line=marks[live].mid_line
                )
        kept = [mark for mark in marks.values() if mark.offset or mark.stamp]
        kept += self._account_for(name, placement.homeless, named, could_look=not problems)
        if kept or files:
            shown = "" if name in named else _name_for(grown) or (state.shown if state else "")
            self._logs[name] = LogState(folder, kept, [file.inode for file in files if file.is_live], archive, shown)

    def _open(
        self, name: str, named: list[str], folders: list[str], stack: ExitStack
    ) -> tuple[list[LogFile], Placement, list[str]]:
        state = self._earlier.logs.get(name)
        inodes = {mark.inode for mark in state.marks} if state else ()
        opened, problems = open_log(name, named, list(filter(None, folders)), inodes, self._listings)
        files = [stack.enter_context(closing(file)) for file in opened]
        files = [file for file in files if (folders[0], file.inode) not in self._claimed]
        placement = place_marks(files, state)
        # An inode that was used again may belong to any other file in the folder.
        files = [file for file in files if file in placement.marks or file.is_named or _is_of(file, name)]
        return files, placement, problems

    def _account_for(self, name: str, homeless: list[Mark], named: list[str], *, could_look: bool) -> list[Mark]:
        """Say what is gone. The marks are kept a while, in case their files were only being moved."""
        if not could_look:
            return homeless
        for mark in (mark for mark in homeless if not mark.missed_runs):
            if mark.unread:
                self.losses[name] = f"A file was deleted or truncated with about {byte_size(mark.unread)} still unread."
            elif mark.was_live and name in named:
                self.losses[name] = (
                    "It was truncated or replaced, and what it held is in no file beside it. "
                    "Any lines written between the last run and then are gone."
                )
        looked_for = [structs.replace(mark, missed_runs=mark.missed_runs + 1) for mark in homeless]
        return [mark for mark in looked_for if mark.missed_runs <= _RUNS_TO_KEEP_LOOKING]

    def _read_file(self, name: str, file: LogFile, marks: dict[LogFile, Mark]) -> Iterator[bytes]:
        marks[file] = structs.replace(marks[file], inode=file.inode, was_live=file.is_live, missed_runs=0, unread=0)
        if file.is_compressed and marks[file].stamp == file.stamp:
            return
        self.bytes_to_read[name] = file.size - marks[file].offset
        try:
            form = form_of(file.start, self._encoding)
            misread = f"part of {file.path} {form.complaint}"
            for lines, mark, is_end, is_paused, is_misread in advance(file, form, marks[file], self._budget):
                self._deadline.check()
                yield lines
                marks[file] = mark
                if is_misread and misread not in self.problems:
                    self.problems.append(misread)
                if is_end and mark.offset < file.size and not file.is_compressed:
                    self.half_written.add(name)
                if is_paused:
                    unread = 0 if file.is_compressed else file.size - mark.offset
                    marks[file] = structs.replace(mark, unread=unread or file.size)
                    self.backlog[name] = self.backlog.get(name, 0) + unread
        except Undecodable as error:
            self.problems.append(f"cannot read {file.path}: {error}")
            self._refused.add(name)
        except DAMAGE as error:
            self.problems.append(f"cannot read {file.path} to its end ({what_is_wrong(error)}); unpack or remove it")


def _is_of(file: LogFile, name: str) -> bool:
    return os.path.basename(log_name(file.path)) in (os.path.basename(name), base_name(name))


def _has_moved(mark: Mark, file: LogFile, placement: Placement) -> bool:
    return mark.offset > (placement.marks[file].offset if file in placement.marks else 0)


def _name_for(paths: list[str]) -> str:
    start = os.path.commonprefix(paths)  # noqa: RUF071 - this is for a glob, so part of a name will do
    return printable_path(start) + "*" * (len(paths) > 1)
