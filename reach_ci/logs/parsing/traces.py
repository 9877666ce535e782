"""Find where a stack trace starts and ends, given its first frame. Each line may have a header of its own."""

import re
from typing import NamedTuple

from reach_ci.logs.parsing.structured import read_fields

# How far before its first frame a trace may start.
LOOK_BACK = 10
_LONGEST_HEAD = 5
_LONGEST_FRAME = 2000
_DOCKER = b'{"log":"'
_MOST_UNWRAPPED = 300

_INDENT = rb"(?:\t|  |#011)"
_JAVA_CALL = rb"[\w$.<>/`\[\]+@-]++\("
_NODE_CALL = rb"(?:[^\s(]++ ){1,5}\((?=[^)]*:\d|<|native|index)|(?:async )?(?=\S*[a-z/])\S+:\d+:\d"
_AT = _INDENT + rb"at (?=%b|%b).{1,500}?(?:[)\]]|:(?:line )?\d+)(?:\x1b\[\d+m)*(?: \{)?\s*+$" % (_JAVA_CALL, _NODE_CALL)
_NUMBERED = rb"^#\d+ (?:[^(]+\(\d+\): |\{main\}|\[internal)"
_PYTHON = rb'  File "[^"]+", line \d+(?:, in \S+)?\s*+$'
_GO = rb"goroutine \d+ [^\[]{0,60}\[[^\]]+\]:\s*+$"
_FRAME = re.compile(rb"(?P<python>%b)|(?P<go>%b)|%b|%b" % (_PYTHON, _GO, _AT, _NUMBERED))
_MORE_FRAMES = re.compile(
    rb"%b|%b|\.\.\. \d+ (?:more|common frames|lines matching)|Caused by: |Suppressed: |--- End of "
    rb'|^\[(?:stacktrace|previous exception)\]|^  thrown (?:in|at) |^"\}\s*+$' % (_AT, _NUMBERED)
)
_EXCEPTION = re.compile(rb"(?<![\w$.])(?:[\w$]++\.){0,30}[\w$]*?(?:Error\b|Exception\b(?! in))")
_PYTHON_EXCEPTION = re.compile(rb"[A-Za-z_][\w.<>]*(?::|\s*+$)")
_PYTHON_CHAIN = re.compile(rb"During handling of the above|The above exception was the direct")
_GROUP_MEMBER = re.compile(rb" *(?:\+-|\|)")
_PANIC = re.compile(rb"panic(?::| serving)|fatal error:")
_GO_PLACE = re.compile(_INDENT + rb"\S+:\d+(?: \+0x\w+)?(?: fp=.*)?\s*+$")
_GO_OTHER = re.compile(rb"goroutine \d+ .*\]:\s*+$|exit status \d+\s*+$|\.\.\.\w+ frames elided")


class StackTrace(NamedTuple):
    """Lines `start` up to `end`. `summary` names the exception, and is empty for frames that have lost their head."""

    start: int
    end: int
    summary: bytes
    lacks_its_end: bool = False


def is_frame(line: bytes) -> bool:
    return bool(_frame(_unwrapped(line)))


def is_head(line: bytes) -> bool:
    """Whether frames may follow."""
    line = _unwrapped(line[:_LONGEST_FRAME])
    return b"Traceback (" in line or bool(_EXCEPTION.search(line) or _PANIC.search(line))


def trace_at(lines: list[bytes], at: int, floor: int) -> StackTrace | None:
    """The trace of which line `at` is the first frame. It does not reach back before `floor`."""
    if not lines[at].startswith(_DOCKER):
        return _trace_at(lines, at, floor)
    start = max(floor, at - LOOK_BACK)
    trace = _trace_at(list(map(_unwrapped, lines[start : at + _MOST_UNWRAPPED])), at - start, 0)
    return trace and trace._replace(start=trace.start + start, end=trace.end + start)


def _unwrapped(line: bytes) -> bytes:
    fields = read_fields(line.decode(errors="replace")) if line.startswith(_DOCKER) else None
    return str(fields["log"]).removesuffix("\n").encode(errors="replace") if fields and "log" in fields else line


def _frame(line: bytes) -> re.Match[bytes] | None:
    """rsyslog writes a whole trace as one line, with #012 for each line feed."""
    return _FRAME.search(line) if len(line) <= _LONGEST_FRAME and b"#012" not in line else None


def _trace_at(lines: list[bytes], at: int, floor: int) -> StackTrace | None:
    if not (frame := _frame(lines[at])):
        return None
    before = range(at - 1, max(floor, at - _LONGEST_HEAD) - 1, -1)
    if frame["python"]:
        start = at - 1 if before and b"Traceback (most" in lines[at - 1] else at
        end, summary = _python_end(lines, at, frame.start())
        return StackTrace(start, end, summary, lacks_its_end=not summary)
    head, end = (_PANIC, _go_end(lines, at, frame.start())) if frame["go"] else (_EXCEPTION, _frames_end(lines, at))
    for index in before:
        if match := head.search(lines[index], 0, _LONGEST_FRAME):
            # Node starts an uncaught error with the place, the source line, a caret and a blank line.
            has_excerpt = index - 4 >= floor and lines[index - 2].rstrip().endswith(b"^")
            return StackTrace(index - 4 * has_excerpt, end, lines[index][match.start() :] + _root_cause(lines[at:end]))
    return StackTrace(at - 1, end, lines[at - 1]) if before and not frame["go"] else StackTrace(at, end, b"")


def _root_cause(frames: list[bytes]) -> bytes:
    """Java wraps many different failures in one exception."""
    causes = (line[line.index(b"Caused by: ") :] for line in reversed(frames) if b"Caused by: " in line)
    return next((b" " + cause for cause in causes), b"")


def _python_end(lines: list[bytes], at: int, column: int) -> tuple[int, bytes]:
    while True:
        while at < len(lines) and lines[at][column : column + 2] == b"  ":
            at += 1
        if at == len(lines) or not _PYTHON_EXCEPTION.match(lines[at], column):
            return at, b""
        summary, at = lines[at][column:], at + 1
        while b"Group" in summary and at < len(lines) and _GROUP_MEMBER.match(lines[at], max(column - 2, 0)):
            at += 1
        following = lines[at : at + _LONGEST_HEAD]
        chain = next((index for index, line in enumerate(following[:3]) if _PYTHON_CHAIN.search(line)), None)
        again = next((index for index, line in enumerate(following) if b"Traceback (most" in line), None)
        if chain is None or again is None:
            return at, summary
        at += again + 1


def _frames_end(lines: list[bytes], at: int) -> int:
    while at < len(lines):
        if _MORE_FRAMES.search(lines[at], 0, _LONGEST_FRAME):
            at += 1
            if lines[at - 1].rstrip().endswith(b" {"):  # Node lists the error's properties.
                closings = (index for index, line in enumerate(lines[at : at + 30]) if line.rstrip().endswith(b"}"))
                at += next(closings, -1) + 1
        elif not lines[at].strip() and b"".join(lines[at + 1 : at + 2]).startswith((b"[previous exc", b"Node.js v")):
            at += 2
        else:
            break
    return at


def _go_end(lines: list[bytes], at: int, column: int) -> int:
    while at < len(lines):
        line, following = lines[at][:_LONGEST_FRAME], b"".join(lines[at + 1 : at + 2])[:_LONGEST_FRAME]
        is_gap = not line[column:].strip() and b"goroutine " in following
        if not (is_gap or _GO_OTHER.search(line) or _GO_PLACE.search(line) or _GO_PLACE.search(following)):
            break
        at += 1
    return at
