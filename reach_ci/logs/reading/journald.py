"""The systemd journal, from a cursor on."""

import os
import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from typing import NamedTuple

import msgspec
from msgspec import Struct, field

from reach_ci.core.conform import BOOLEAN_WORDS
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ToolError
from reach_ci.logs.parsing.unfinished import bytes_to_hold
from reach_ci.logs.reading.lines import BLOCK, LONGEST_LINE

FIRST_RUN_ENTRIES = 100_000

_STILL_WRITING_SECONDS = 2
_LEVELS = {"0": "FATAL", "1": "FATAL", "2": "CRITICAL", "3": "ERROR", "4": "WARNING", "7": "DEBUG"}

# A field is a list of bytes if it is not text, and a list of values if it was given twice.
Field = str | list[int | str | list[int]] | None


class _Entry(Struct):
    cursor: str = field(name="__CURSOR")
    microseconds: str = field(name="__REALTIME_TIMESTAMP")
    message: Field = field(name="MESSAGE", default=None)
    priority: Field = field(name="PRIORITY", default=None)
    program: Field = field(name="SYSLOG_IDENTIFIER", default=None)
    command: Field = field(name="_COMM", default=None)


def is_wanted(selection: str) -> bool:
    return bool(selection.strip()) and BOOLEAN_WORDS.get(selection.strip().lower(), True)


def _text(value: object) -> str:
    if isinstance(value, list) and value:
        return bytes(value).decode(errors="replace") if isinstance(value[0], int) else _text(value[0])
    return value if isinstance(value, str) else ""


def _line(entry: _Entry) -> bytes:
    stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(int(entry.microseconds) // 10**6))
    message = _text(entry.message)[:LONGEST_LINE].rstrip().replace("\n", "\n\t")
    level = _LEVELS.get(_text(entry.priority), "INFO")
    return f"{stamp} {level} {_text(entry.program or entry.command) or 'unknown'}: {message}\n".encode()


def _identity(cursor: str) -> str:
    """An entry's time and hash. The numbers before them differ between the files that hold it."""
    return cursor.partition(";t=")[2]


def _selected(selection: str) -> tuple[list[str], list[str]]:
    """The options that name files, and the units."""
    files, units = [], []
    for item in (item.strip() for item in selection.split(",")):
        if "/" in item or item.endswith(".journal"):
            files.append(f"--{'directory' if os.path.isdir(item) else 'file'}={item}")
        elif item and item.lower() not in (*BOOLEAN_WORDS, "all"):
            units.append(item)
    return files, units


def _of_either_kind(*units: str) -> list[str]:
    return [f"--{kind}={unit}" for unit in units for kind in ("unit", "user-unit")]


class _NoUnitMatches(ToolError):
    pass


def _entries(deadline: Deadline, *options: str) -> Generator[_Entry, None, None]:
    import shutil

    from reach_ci.core.process import child_environment, stream_process

    fields = "--output-fields=MESSAGE,PRIORITY,SYSLOG_IDENTIFIER,_COMM"
    command = ["journalctl", "--no-pager", "--all", "--output=json", fields, *options]
    decoder = msgspec.json.Decoder(_Entry)
    if not shutil.which("journalctl"):
        raise ToolError("journalctl was not found; install systemd's, or leave the var journal empty")
    unfinished = bytearray()
    with closing(stream_process(command, deadline, env=child_environment({"LC_ALL": "C"}))) as stream:
        while isinstance(piece := next(stream), bytes):
            unfinished += piece
            if b"\n" not in piece:
                continue
            *rows, unfinished = unfinished.split(b"\n")
            try:
                # Other rows are remarks, such as "-- No entries --".
                yield from (decoder.decode(row) for row in rows if row.startswith(b"{"))
            except msgspec.DecodeError as error:
                raise ToolError(f"cannot read an entry of the journal ({error}); run journalctl --verify") from None
    complaint = " ".join(piece.error_tail[:2000].decode(errors="replace").split())
    if unfinished.startswith(b"{") and not piece.code:
        raise ToolError("cannot read an entry of the journal (it is cut short); run journalctl --verify")
    if "Failed to add filter for units" in complaint:
        raise _NoUnitMatches(
            "no unit in the journal matches the pattern; `journalctl --field _SYSTEMD_UNIT` lists them"
        )
    if piece.code or "No journal files" in complaint or "not seeing messages" in complaint:
        raise ToolError(f"cannot read the journal ({complaint}); check the var, and join the group systemd-journal")


def _first_cursor(deadline: Deadline, *options: str) -> str:
    with closing(_entries(deadline, *options)) as entries:
        return next((entry.cursor for entry in entries), "")


class JournalPosition(NamedTuple):
    """The cursors of the last entry that was read and, if only some units are read, of the whole journal's then."""

    last: str = ""
    end: str = ""


class Journald:
    """`selection` is `true`, or units and journal files or folders with commas between them.

    `unseen` has the units of which the journal holds nothing. journalctl takes a mistyped name without a word.
    """

    def __init__(self, selection: str, place: JournalPosition, deadline: Deadline) -> None:
        self._deadline = deadline
        self.place = place
        self.has_gap = False
        self.unseen: list[str] = []
        self._files, self._units = _selected(selection)
        self._options = self._files + _of_either_kind(*self._units)

    def _has_entries(self, *units: str) -> bool:
        with suppress(_NoUnitMatches):
            return bool(_first_cursor(self._deadline, "--lines=1", *self._files, *units))
        return False

    def _look_at_units(self) -> str:
        """Gives the cursor of the whole journal's last entry."""
        if all(self._has_entries(f"--user-unit={unit}") for unit in self._units):
            self._files = [*self._files, "--quiet"]  # It is then no fault that the system's entries are out of sight.
        newest = list(_entries(self._deadline, "--lines=1", *self._files))
        self.unseen = [unit for unit in self._units if not self._has_entries(*_of_either_kind(unit))]
        return newest[0].cursor if newest else ""

    def blocks(self) -> Iterator[bytes]:
        """`place` is that after the last block that was handed out."""
        end = self._look_at_units() if self._units else ""
        waiting: list[tuple[_Entry, bytes]] = []
        size = 0
        for entry in self._new_entries():
            waiting.append((entry, line := _line(entry)))
            if (size := size + len(line)) >= BLOCK:
                self.place = JournalPosition(entry.cursor)
                yield b"".join(line for _, line in waiting)
                waiting, size = [], 0
        if waiting and abs(time.time() - int(waiting[-1][0].microseconds) / 10**6) < _STILL_WRITING_SECONDS:
            held = bytes_to_hold(b"".join(line for _, line in waiting), lambda: True)
            while held > 0:
                held -= len(waiting.pop()[1])
        self.place = JournalPosition(waiting[-1][0].cursor if waiting else self.place.last, end)
        yield b"".join(line for _, line in waiting)

    def _new_entries(self) -> Iterator[_Entry]:
        last, end = self.place
        # Starting at the cursor, not after it, shows whether its entry is still there.
        entries = _entries(
            self._deadline, f"--cursor={last}" if last else f"--lines={FIRST_RUN_ENTRIES}", *self._options
        )
        first = next(entries, None)
        if not (first and last and _identity(first.cursor) == _identity(last)):
            if last and end:  # A quiet unit's last entry may be long gone, though nothing since the last run is.
                self.has_gap = _identity(_first_cursor(self._deadline, f"--cursor={end}", *self._files)) != _identity(
                    end
                )
            else:
                self.has_gap = bool(last and first)
            yield from [first] if first else []
        yield from entries
