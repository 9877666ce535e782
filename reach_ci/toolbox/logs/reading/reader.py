"""What is new in some logs since a cursor."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from importlib import import_module
from typing import NamedTuple

from msgspec import structs

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ToolError
from reach_ci.core.text import byte_size
from reach_ci.toolbox.logs.reading import journal
from reach_ci.toolbox.logs.reading.cursor import Cursor, LogState, Mark
from reach_ci.toolbox.logs.reading.finding import log_name, match_patterns, open_log
from reach_ci.toolbox.logs.reading.lines import BLOCK, whole_lines
from reach_ci.toolbox.logs.reading.log_file import COMPRESSORS, DAMAGE, WINDOW, LogFile, digest
from reach_ci.toolbox.logs.reading.rotation import place_marks

STANDARD_INPUT = "-"

# A last line with no line end is taken to be half written for this long.
_UNFINISHED_SECONDS = 3600
_RUNS_TO_KEEP_LOOKING = 3


class Block(NamedTuple):
    """Whole lines, each ending in a line feed. `source` is a log's name, which rotation does not change."""

    source: str
    data: bytes


class LogReader:
    """Use up `blocks()`, then store `cursor` together with what was made of them.

    Reading stops once `seconds` have passed, the consumer's time included. `backlog` then has, by source, about how
    many bytes are left (0 if that is unknown). `problems` are failures; `losses` say, by source, why lines are gone.
    """

    def __init__(
        self, paths: Sequence[str], journal_selection: str, cursor: Cursor | None, deadline: Deadline, seconds: float
    ) -> None:
        self.sources: list[str] = []
        self.problems: list[str] = []
        self.losses: dict[str, str] = {}
        self.backlog: dict[str, int] = {}
        self.is_baseline = not (cursor and cursor.caught_up)
        self._paths = paths
        self._journal = journal_selection
        self._earlier = cursor or Cursor(time=float("inf"))
        self._deadline = deadline
        self._budget = Deadline(seconds)
        self._started = time.time()
        self._logs: dict[str, LogState] = {}
        self._journal_cursor = self._earlier.journal
        self._claimed: set[tuple[str, int]] = set()

    @property
    def cursor(self) -> Cursor:
        caught_up = self._earlier.caught_up or (not self.backlog and bool(self.sources))
        return Cursor(time=self._started, logs=self._logs, journal=self._journal_cursor, caught_up=caught_up)

    def blocks(self) -> Iterator[Block]:
        named, self.problems = match_patterns([path for path in self._paths if path != STANDARD_INPUT])
        if STANDARD_INPUT in self._paths:  # It cannot be read again, so it has no budget.
            self.sources.append("standard input")
            yield from (Block("standard input", data) for data in stream_blocks(sys.stdin.buffer.read))
        # Known logs first, so that a file of theirs under a new name is not taken for a new log.
        for name in dict.fromkeys([*self._earlier.logs, *named]):
            yield from (Block(name, data) for data in self._read_log(name, named.get(name, [])) if data)
        if journal.is_wanted(self._journal):
            yield from (Block("journal", data) for data in self._read_journal() if data)

    def _read_journal(self) -> Iterator[bytes]:
        entries = journal.Journal(self._journal, self._journal_cursor)
        try:
            for data in entries.blocks():
                self._deadline.check()
                yield data
                self._journal_cursor = entries.cursor
                if len(data) >= BLOCK and not self._budget.remaining:
                    self.backlog["journal"] = 0
                    break
            self.sources.append("journal")
        except ToolError as error:
            self._deadline.check()
            self.problems.append(str(error))
        if entries.has_gap:
            self.losses["journal"] = "The entry that was read last has been vacuumed, and later ones may have been too."

    def _read_log(self, name: str, named: list[str]) -> Iterator[bytes]:
        state = self._earlier.logs.get(name)
        folder = os.path.dirname(os.path.realpath(named[0])) if named or not state else state.folder
        folder = state.folder if state and named and not os.path.exists(named[0]) else folder
        opened, problems = open_log(name, named, folder, {mark.inode for mark in state.marks} if state else ())
        self.problems += problems
        with ExitStack() as stack:
            files = [stack.enter_context(closing(file)) for file in opened]
            files = [file for file in files if (folder, file.inode) not in self._claimed]
            placement = place_marks(files, state)
            # An inode that was used again may belong to any other file in the folder.
            files = [file for file in files if file in placement.marks or file.is_named or _is_of(file, name)]
            self._claimed |= {(folder, file.inode) for file in files}
            self.sources += [name] * any(file.is_named for file in files)
            marks: dict[LogFile, Mark] = {}
            for file in sorted(files, key=lambda file: (file.is_live, file.modified)):
                if file in placement.copies:
                    continue
                is_history = state is None and not file.is_named and file.modified <= self._earlier.time
                marks[file] = _at_its_end(file) if is_history else placement.marks.get(file, Mark(inode=file.inode))
                yield from self._read_file(name, file, marks)
            for copy, live in placement.copies.items():
                offset = min(copy.length, marks[live].offset)
                marks[copy] = copy.mark(
                    offset, copy.before(offset), covered=marks[live].offset, mid_line=marks[live].mid_line
                )
        kept = [mark for mark in marks.values() if mark.offset or mark.stamp]
        kept += self._account_for(name, placement.homeless, named, could_look=not problems)
        if kept or files:
            self._logs[name] = LogState(folder, kept, [file.inode for file in files if file.is_live])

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
        mark = marks[file] = structs.replace(
            marks[file], inode=file.inode, was_live=file.is_live, missed_runs=0, unread=0
        )
        if file.is_compressed and mark.stamp == file.stamp:
            return
        is_final = not file.is_live or time.time() - file.modified > _UNFINISHED_SECONDS
        try:
            offset = min(max(mark.offset, mark.covered), file.length) if mark.covered else mark.offset
            tail, mid_line, reads = file.before(offset), mark.mid_line, 0
            if offset == mark.offset > 0 and digest(tail) != mark.tail:
                return  # Truncated since the marks were placed.
            # Each file gets one block even after the budget, so that a busy log cannot starve the others.
            while not reads or self._budget.remaining:
                self._deadline.check()
                reads += 1
                # The bytes before are read again with each block: if they differ, the file was truncated under us.
                data = file.read(offset - len(tail), len(tail) + BLOCK)
                if not data.startswith(tail) or (offset < WINDOW and not file.head.startswith(data[:WINDOW])):
                    return
                is_end = len(data) - len(tail) < BLOCK
                lines, used, mid_line = whole_lines(data[len(tail) :], mid_line=mid_line, is_last=is_end and is_final)
                offset, tail = offset + used, data[: len(tail) + used][-WINDOW:]
                if not is_end and not tail.strip(b"\0") and (skipped := file.next_data(offset)) > offset:
                    offset = skipped
                yield lines
                stamp = file.stamp if is_end and file.is_compressed else None
                marks[file] = file.mark(offset, tail, mid_line=mid_line, stamp=stamp, was_live=file.is_live)
                if is_end:
                    return
            unread = 0 if file.is_compressed else file.size - offset
            marks[file] = structs.replace(marks[file], unread=unread or file.size)
            self.backlog[name] = self.backlog.get(name, 0) + unread
        except DAMAGE as error:
            self.problems.append(f"cannot read {file.path} to its end ({error}); repair or remove it")


def _is_of(file: LogFile, name: str) -> bool:
    return os.path.basename(log_name(file.path)) in (
        os.path.basename(name),
        os.path.basename(log_name(os.path.realpath(name))),
    )


def _at_its_end(file: LogFile) -> Mark:
    if file.is_compressed:
        return Mark(inode=file.inode, stamp=file.stamp)
    tail = file.before(file.size)
    return file.mark(file.size, tail, mid_line=not tail.endswith(b"\n") and bool(tail))


def stream_blocks(read: Callable[[int], bytes]) -> Iterator[bytes]:
    """All of a stream, as blocks of whole lines."""
    rest, mid_line = b"", False
    while True:
        piece = read(BLOCK)
        lines, used, mid_line = whole_lines(rest + piece, mid_line=mid_line, is_last=not piece)
        rest = (rest + piece)[used:]
        if lines:
            yield lines
        if not piece:
            return


def file_blocks(path: str) -> Iterator[bytes]:
    """All of one file, compressed or not, or of standard input."""
    if path == STANDARD_INPUT:
        yield from stream_blocks(sys.stdin.buffer.read)
        return
    module = COMPRESSORS.get(os.path.splitext(path)[1])
    try:
        with import_module(module).open(path) if module else open(path, "rb") as file:
            yield from stream_blocks(file.read)
    except DAMAGE as error:
        raise ToolError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}; check the path") from None
