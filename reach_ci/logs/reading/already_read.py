"""The last lines that earlier runs have read, so far as the files still hold them."""

from collections.abc import Iterator
from contextlib import closing, suppress

from reach_ci.logs.reading.cursor import LogState, Mark
from reach_ci.logs.reading.form import form_of
from reach_ci.logs.reading.lines import whole_lines
from reach_ci.logs.reading.listings import Listings
from reach_ci.logs.reading.log_file import LogFile, digest
from reach_ci.logs.reading.unpacking import is_packed


def already_read(log: str, state: LogState, listings: Listings, encoding: str, size: int) -> Iterator[bytes]:
    """Up to `size` bytes before each mark, after the start of its file, where a header may be."""
    marks = {mark.inode: mark for mark in state.marks}
    # What cannot be read is reported by the run's own reading.
    with suppress(OSError):
        for path, inode in listings.relatives(log, [state.folder], marks).items():
            if inode in marks and not is_packed(path):
                with closing(LogFile(path, is_live=False, is_named=False)) as file:
                    yield from _before(file, marks[inode], encoding, size)


def _before(file: LogFile, mark: Mark, encoding: str, size: int) -> Iterator[bytes]:
    if digest(file.before(mark.offset)) != mark.tail:
        return
    form, start = form_of(file.start, encoding), max(mark.offset - size, 0) & ~1
    if start:
        yield whole_lines(file.start[:start], form, mid_line=False, is_last=False)[0]
    yield whole_lines(file.read(start, mark.offset - start), form, mid_line=start > 0, is_last=False)[0]
