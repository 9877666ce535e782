"""One raw line, taken apart."""

from typing import NamedTuple

from reach_ci.logs.parsing import structured
from reach_ci.logs.parsing.codes import METHODS
from reach_ci.logs.parsing.header import split_header
from reach_ci.logs.parsing.lazy import lazy
from reach_ci.logs.parsing.levels import Level, worse
from reach_ci.logs.parsing.severity import severity_of

_ACCESS = lazy(rf'\] "(?:({METHODS}) )?(?:[^"\\]|\\.)*+" \d{{3}} |\d \d{{3}} \+?\d+ .* "({METHODS}) \S+ HTTP/[\d.]+"$')
_LONGEST_MESSAGE = 1500


class LogEntry(NamedTuple):
    """`level_words` is the level as the line spells it, and `level_key` the field that has it as a number.

    `is_record` means that the line is more than a message: it has a time, or fields.
    """

    message: str
    level: Level
    level_words: str
    is_record: bool = False
    level_key: str = ""


def request_entry(method: str) -> LogEntry:
    return LogEntry(f"HTTP {method or 'malformed'} request for <*>", "", "")


def parse(text: str, depth: int = 0) -> LogEntry:
    if not (fields := structured.read_fields(text)):
        text, rest = text[:_LONGEST_MESSAGE], text[_LONGEST_MESSAGE:]
        if '"' in text and (request := _ACCESS.search(text)):
            return request_entry(request[1] or request[2])
        entry = LogEntry(*split_header(text))
        # A container runtime or syslog puts its own header before the program's.
        if entry.message == text:
            return entry
        if rest and entry.message.startswith('{"'):  # Its level may be its last field.
            entry = entry._replace(message=entry.message + rest)
        return _with_inner(entry, depth)
    named = structured.by_plain_name(fields)
    level, word, key = severity_of(named)
    if message := structured.message_of(named, has_level=bool(level)):
        entry = _with_inner(LogEntry(message.strip().partition("\n")[0], level, word, True, key), depth)
    else:
        entry = LogEntry(structured.keys_of(fields), level, word, True, key)
    if outcome := structured.bad_outcome(named):
        entry = entry._replace(message=f"{entry.message} {outcome}", level=worse(entry.level, "error"))
    error = structured.error_of(named)
    return entry._replace(message=f"{entry.message}: {error}"[:_LONGEST_MESSAGE]) if error else entry


def _with_inner(outer: LogEntry, depth: int) -> LogEntry:
    if depth > 1:
        return outer._replace(message=outer.message[:_LONGEST_MESSAGE])
    inner = parse(outer.message, depth + 1)
    # What carries another program's output calls it all "info". Otherwise "INFO Error: none" means what it says.
    is_carrier = not outer.level or (outer.level == "info" and (inner.is_record or outer.level_key == "priority"))
    level = worse(outer.level, inner.level) if is_carrier else outer.level
    words, key = f"{outer.level_words} {inner.level_words}", outer.level_key or inner.level_key
    return LogEntry(inner.message or outer.message, level, words, outer.is_record, key)
