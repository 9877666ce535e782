"""The systemd journal, from a cursor on."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator

import msgspec
from msgspec import Struct, field

from reach_ci.core.conform import BOOLEAN_WORDS
from reach_ci.core.errors import ToolError
from reach_ci.core.process import child_environment
from reach_ci.toolbox.logs.reading.lines import BLOCK, LONGEST_LINE

FIRST_RUN_ENTRIES = 100_000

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


def _options(selection: str) -> list[str]:
    options = []
    for item in (item.strip() for item in selection.split(",")):
        if "/" in item or item.endswith(".journal"):
            options.append(f"--{'directory' if os.path.isdir(item) else 'file'}={item}")
        elif item and item.lower() not in (*BOOLEAN_WORDS, "all"):
            options.append(f"--unit={item}")
    return options


class Journal:
    """`selection` is `true`, or units and journal files or folders with commas between them."""

    def __init__(self, selection: str, cursor: str) -> None:
        self.cursor = cursor
        self.has_gap = False
        self._options = _options(selection)

    def blocks(self) -> Iterator[bytes]:
        """`cursor` is that of the last entry in the last block that was handed out."""
        # Starting at the cursor, not after it, shows whether its entry is still there.
        start = f"--cursor={self.cursor}" if self.cursor else f"--lines={FIRST_RUN_ENTRIES}"
        fields = "--output-fields=MESSAGE,PRIORITY,SYSLOG_IDENTIFIER,_COMM"
        command = ["journalctl", "--no-pager", "--all", "--output=json", fields, start, *self._options]
        with tempfile.TemporaryFile() as errors:
            try:
                pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": errors}
                process = subprocess.Popen(command, env=child_environment({"LC_ALL": "C"}), **pipes)  # type: ignore[call-overload]
            except OSError:
                raise ToolError("journalctl was not found; install systemd's, or leave the var journal empty") from None
            with process:
                try:
                    yield from self._gather(process.stdout)
                except BaseException:
                    process.kill()
                    raise
            errors.seek(0)
            complaint = " ".join(errors.read(2000).decode(errors="replace").split())
        if process.returncode or "No journal files" in complaint or "not seeing messages" in complaint:
            raise ToolError(f"cannot read the journal ({complaint}); check the var, and join the group systemd-journal")

    def _gather(self, rows: Iterator[bytes]) -> Iterator[bytes]:
        decoder = msgspec.json.Decoder(_Entry)
        block = bytearray()
        expected = last = self.cursor
        for row in rows:
            try:
                entry = decoder.decode(row)
            except msgspec.DecodeError:
                continue  # "-- No entries --"
            last = entry.cursor
            if expected:
                self.has_gap, expected = _identity(entry.cursor) != _identity(expected), ""
                if not self.has_gap:
                    continue
            block += _line(entry)
            if len(block) >= BLOCK:
                self.cursor = last
                yield bytes(block)
                block.clear()
        self.cursor = last
        yield bytes(block)
