"""Find where a stack trace starts and ends, given its first frame. Each line may have a header of its own."""

import re
from typing import NamedTuple

from reach_ci.toolbox.logs.parsing.levels import EXCEPTION_NAME

# How far before its first frame a trace may start.
LOOK_BACK = 10
_LONGEST_HEAD = 5

_INDENT = rb"(?:\t|  |#011)"
_AT = _INDENT + rb"at [^\n]{1,500}?(?:\)|:\d+|\]|>)(?:\x1b\[\d+m)*(?: \{)?\r?$"
_NUMBERED = rb"^#\d+ (?:[^(]+\(\d+\): |\{main\}|\[internal)"
FRAME = re.compile(
    rb'(?P<python>  File "[^"]+", line \d+)|(?P<go>goroutine \d+ [^\[]{0,60}\[[^\]]+\]:\r?$)|%b|%b' % (_AT, _NUMBERED)
)
_MORE_FRAMES = re.compile(
    rb"%b|%b|\.\.\. \d+ (?:more|common frames|lines matching)|Caused by: |Suppressed: |--- End of "
    rb'|^\[(?:stacktrace|previous exception)\]|^  thrown (?:in|at) |^"\} ?\r?$' % (_AT, _NUMBERED)
)
_EXCEPTION = re.compile(rb"(?:[\w$]+\.)*(?:%b|Error\b|Exception\b(?! in))" % EXCEPTION_NAME.encode())
_PYTHON_EXCEPTION = re.compile(rb"[A-Za-z_][\w.<>]*(?::|\r?$)")
_PYTHON_CHAIN = re.compile(rb"During handling of the above|The above exception was the direct")
_PANIC = re.compile(rb"panic(?::| serving)|fatal error:")
_GO_PLACE = re.compile(_INDENT + rb"\S+:\d+(?: \+0x\w+)?(?: fp=.*)?\r?$")
_GO_OTHER = re.compile(rb"goroutine \d+ .*\]:\r?$|exit status \d+\r?$|\.\.\.\w+ frames elided")


class Trace(NamedTuple):
    """Lines `start` up to `end`. `summary` names the exception, and is empty for frames that have lost their head."""

    start: int
    end: int
    summary: bytes


def trace_at(lines: list[bytes], at: int, floor: int) -> Trace | None:
    """The trace of which line `at` is the first frame. It does not reach back before `floor`."""
    if not (frame := FRAME.search(lines[at])):
        return None
    before = range(at - 1, max(floor, at - _LONGEST_HEAD) - 1, -1)
    if frame["python"]:
        start = at - 1 if before and b"Traceback (most" in lines[at - 1] else at
        return Trace(start, *_python_end(lines, at, frame.start()))
    head, end = (_PANIC, _go_end(lines, at, frame.start())) if frame["go"] else (_EXCEPTION, _frames_end(lines, at))
    for index in before:
        if match := head.search(lines[index]):
            # Node starts an uncaught error with the place, the source line, a caret and a blank line.
            has_excerpt = index - 4 >= floor and lines[index - 2].rstrip().endswith(b"^")
            return Trace(index - 4 * has_excerpt, end, lines[index][match.start() :])
    return Trace(at - 1, end, lines[at - 1]) if before and not frame["go"] else Trace(at, end, b"")


def _python_end(lines: list[bytes], at: int, column: int) -> tuple[int, bytes]:
    while True:
        while at < len(lines) and lines[at][column : column + 2] == b"  ":
            at += 1
        if at == len(lines) or not _PYTHON_EXCEPTION.match(lines[at], column):
            return at, b""
        summary, at = lines[at][column:], at + 1
        following = lines[at : at + _LONGEST_HEAD]
        chain = next((index for index, line in enumerate(following[:3]) if _PYTHON_CHAIN.search(line)), None)
        again = next((index for index, line in enumerate(following) if b"Traceback (most" in line), None)
        if chain is None or again is None:
            return at, summary
        at += again + 1


def _frames_end(lines: list[bytes], at: int) -> int:
    while at < len(lines):
        if _MORE_FRAMES.search(lines[at]):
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
        line, following = lines[at], b"".join(lines[at + 1 : at + 2])
        is_gap = not line[column:].strip() and b"goroutine " in following
        if not (is_gap or _GO_OTHER.search(line) or _GO_PLACE.search(line) or _GO_PLACE.search(following)):
            break
        at += 1
    return at
