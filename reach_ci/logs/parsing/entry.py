"""One raw line, taken apart."""

import re
from typing import NamedTuple

from reach_ci.logs.parsing import structured
from reach_ci.logs.parsing.codes import METHODS
from reach_ci.logs.parsing.header import split_header
from reach_ci.logs.parsing.levels import Level, level_of, worse

_ACCESS = re.compile(
    rf'\] "(?:({METHODS}) )?(?:[^"\\]|\\.)*+" \d{{3}} |\d \d{{3}} \+?\d+ .* "({METHODS}) \S+ HTTP/[\d.]+"$'
)
_LONGEST_MESSAGE = 1500


class LogEntry(NamedTuple):
    """`level_words` is the level as the line spells it."""

    message: str
    level: Level
    level_words: str


def parse(text: str, depth: int = 0) -> LogEntry:
    if not (fields := structured.read_fields(text)):
        text = text[:_LONGEST_MESSAGE]
        if '"' in text and (request := _ACCESS.search(text)):
            return LogEntry(f"HTTP {request[1] or request[2] or 'malformed'} request for <*>", "", "")
        entry = LogEntry(*split_header(text))
        # A container runtime or syslog puts its own header before the program's.
        return _with_inner(entry, depth) if entry.message != text else entry
    word = structured.level_word(fields)
    entry = _with_inner(LogEntry(structured.message_of(fields).strip().partition("\n")[0], level_of(word), word), depth)
    if outcome := structured.bad_outcome(fields):
        entry = entry._replace(message=f"{entry.message} {outcome}", level=worse(entry.level, "error"))
    error = structured.error_of(fields)
    return entry._replace(message=f"{entry.message}: {error}"[:_LONGEST_MESSAGE]) if error else entry


def _with_inner(outer: LogEntry, depth: int) -> LogEntry:
    if depth > 1:
        return outer._replace(message=outer.message[:_LONGEST_MESSAGE])
    inner = parse(outer.message, depth + 1)
    # The journal calls all that a program prints "info". Any other level was meant: "WARN Error: ..." is a warning.
    level = worse(outer.level, inner.level) if outer.level in ("", "info") else outer.level
    return LogEntry(inner.message or outer.message, level, f"{outer.level_words} {inner.level_words}")
