"""Records that take several lines and are no stack trace: those of .NET, java.util.logging, Erlang and databases."""

import re
from collections.abc import Callable, Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from reach_ci.logs.parsing.dialects import (
    DOTNET,
    ERLANG_REPORT,
    MYSQL_COMMAND,
    POSTGRES_CSV,
    POSTGRES_LEVEL,
    TRACE_LISTENER,
    TRACE_OPTION,
)
from reach_ci.logs.parsing.lazy import lazy
from reach_ci.logs.parsing.traces import EXCEPTION_LINE
from reach_ci.logs.parsing.wrapping import has_prefix_of, plain, starts_a_record

_MOST_LINES = 2000
_REACH = 400
_LINES_OF_A_STATEMENT = 20
_LINES_BEFORE_FIGURES = 6

_DOTNET = lazy(rf"{DOTNET}\s*+$".encode())
_DOTNET_INDENT = b" " * 6
_JAVA_UTIL = lazy(rb"\w{3} \d\d, \d{4} \d\d?:\d\d:\d\d\W{1,3}[AP]M [\w.$]++(?: [\w$<>]++)?\s*+$")
_ERLANG = lazy(rf"{ERLANG_REPORT}\s*+$".encode())
_ERLANG_REASON = lazy(rb"(?:for termination ==?|exit value:|exception \w++:|[Rr]eason:)[\s*]++([^,\n]{1,200})")
_SLOW_QUERY = lazy(rb"# (?:Time: \d|User@Host: )")
_SLOW_QUERY_SETUP = (b"#", b"use ", b"SET timestamp=", b"SET last_insert_id=", b"SET insert_id=")
_MYSQL_BANNER = b"started with:"
_MYSQL_COMMAND = lazy(MYSQL_COMMAND.encode())
_POSTGRES_CSV = lazy(POSTGRES_CSV.encode())
_POSTGRES_PART = rb"(?:DETAIL|HINT|STATEMENT|CONTEXT|QUERY|LOCATION|BACKTRACE):  "
_CONTINUATION = lazy(rb"(?:^| )(?:\t|#011)|%b|^ >|%b" % (_POSTGRES_PART, TRACE_OPTION))
# klog opens a value of several lines with <.
_CONTINUED = lazy(rb"%b:  |=<\s*+$|^%b" % (POSTGRES_LEVEL.encode(), TRACE_LISTENER.encode()))
_STEMS = re.compile(rb"\t|#|:  |\]\s*+$|,\"|M |====")


class Record(NamedTuple):
    """`text` says in one line what its `lines` do. It is empty if they only continue the event before them."""

    lines: int
    text: bytes


def may_start_one(line: bytes) -> bool:
    line = plain(line)
    if not (_STEMS.search(line, 0, _REACH) or line.startswith((b" >", b"    "))):
        return False
    return bool(_reader_of(line) or _CONTINUATION.search(line, 0, _REACH))


def record_at(lines: list[bytes], at: int) -> Record | None:
    first = plain(lines[at])
    following = (plain(lines[index]) for index in range(at + 1, min(at + _MOST_LINES, len(lines))))
    if reader := _reader_of(first):
        return reader(first, following)
    if at and _continues(first) and _CONTINUED.search(plain(lines[at - 1])):
        return Record(1 + sum(1 for _ in takewhile(_continues, following)), b"")
    return None


def _continues(line: bytes) -> bool:
    return bool(_CONTINUATION.search(line, 0, _REACH))


def _reader_of(line: bytes) -> Callable[[bytes, Iterator[bytes]], Record | None] | None:
    if line.rstrip().endswith(b"]") and _DOTNET.search(line, 0, _REACH):
        return _dotnet
    if b" REPORT====" in line and _ERLANG.search(line, 0, _REACH):
        return _erlang
    if _SLOW_QUERY.match(line):
        return _slow_query
    if b"\t" in line and _MYSQL_COMMAND.search(line, 0, 60):
        return _mysql_command
    if b',"' in line and line.count(b'"') % 2 and _POSTGRES_CSV.search(line, 0, _REACH):
        return _csv_row
    return _java_util if _JAVA_UTIL.match(line) else None


def _dotnet(first: bytes, following: Iterator[bytes]) -> Record | None:
    """Under the level and the logger come the scopes, the message and the exception, all indented."""
    found = _DOTNET.search(first, 0, _REACH)
    column = found.start() if found else 0
    body: list[bytes] = []
    for line in following:
        if not body and not line.startswith(_DOTNET_INDENT, column):  # The first line has the program's own time.
            column = (b" " + line).find(b" " + _DOTNET_INDENT, 0, column + len(_DOTNET_INDENT))
        if column < 0 or not (line.startswith(_DOTNET_INDENT, column) and has_prefix_of(line, first, column)):
            break
        body.append(line[column:].strip())
    message, *rest = [line for line in body if line and not line.startswith(b"=> ")] or [b""]
    exception = list(islice(filter(EXCEPTION_LINE.match, rest), 1))
    return Record(1 + len(body), first.rstrip() + b" " + b" | ".join([message, *exception])) if body else None


def _java_util(first: bytes, following: Iterator[bytes]) -> Record | None:
    second = next(following, b"")
    return Record(2, second) if second.partition(b": ")[0].isupper() else None


def _erlang(first: bytes, following: Iterator[bytes]) -> Record | None:
    """A report ends at a blank line, and is known by its first line and the start of its reason."""
    found = _ERLANG.search(first, 0, _REACH)
    column = found.start() if found else 0
    texts = (line[column:].rstrip() for line in takewhile(lambda line: has_prefix_of(line, first, column), following))
    body = list(takewhile(lambda text: text and not (_ERLANG.match(text) or _is_dated(text)), texts))
    if not body:
        return None
    # A heading such as `crasher:` says nothing without the line under it.
    message = b" ".join(map(bytes.strip, body[: 1 + (len(body[0].split()) == 1)]))
    reasons = [reason for reason in _ERLANG_REASON.findall(b"\n".join(body))[:1] if reason not in message]
    return Record(1 + len(body), first.rstrip() + b" " + b" | ".join([message, *reasons]))


def _is_dated(text: bytes) -> bool:
    """An Erlang term may start as JSON does, or hold a time."""
    return not text.startswith((b"{", b"**", b" ")) and starts_a_record(text)


def _slow_query(first: bytes, following: Iterator[bytes]) -> Record | None:
    """Comments, what sets up the session, and the statement."""
    count, figures, statement = 1, b"", list[bytes]()
    for line in following:
        if _SLOW_QUERY.match(line) if figures else not line.startswith(b"#") or count > _LINES_BEFORE_FIGURES:
            break
        count += 1
        if line.startswith(b"# Query_time: "):
            figures = line.strip()
        elif statement or not line.startswith(_SLOW_QUERY_SETUP):
            statement.append(line.strip())
            if statement[-1].endswith(b";"):
                break
    return Record(count, figures + b" | " + (b" ".join(statement[:_LINES_OF_A_STATEMENT]) or b"-")) if figures else None


def _mysql_command(first: bytes, following: Iterator[bytes]) -> Record:
    def is_more(line: bytes) -> bool:
        return not (_MYSQL_COMMAND.search(line, 0, 60) or _MYSQL_BANNER in line or starts_a_record(line))

    return Record(1 + sum(1 for _ in takewhile(is_more, following)), first)


def _csv_row(first: bytes, following: Iterator[bytes]) -> Record:
    """It ends with the line that closes the open quote."""
    count = 1
    for line in takewhile(lambda line: not _POSTGRES_CSV.search(line, 0, _REACH), following):
        count += 1
        if line.count(b'"') % 2:
            break
    return Record(count, first)
