"""Find where a stack trace starts and ends, given its first frame. Each line may have a header of its own."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from reach_ci.logs.parsing.dialects import TRACE_OPTION
from reach_ci.logs.parsing.frames import place_of, place_of_panic
from reach_ci.logs.parsing.interleaving import places_in_stream
from reach_ci.logs.parsing.lazy import lazy
from reach_ci.logs.parsing.wrapping import has_prefix_of, is_wrapped, starts_a_record, stream_of, unwrapped

# How far before its first frame a trace may start.
LOOK_BACK = 40
_LONGEST_MESSAGE = 30
_LONGEST_HEAD = 5
_LONGEST_FRAME = 2000
_LONGEST_CLASS = 200
_LINES_UNWRAPPED = (80, 300, 3000)  # Most traces are short.

_INDENT = rb"(?:\t|  |#011)"
_JAVA_CALL = rb"[\w$.<>/`\[\]+@-]++\("
_NODE_CALL = rb"(?:[^\s(]++ ){1,5}\((?=[^)]*:\d|<|native|index)|(?:async )?(?=\S*[a-z/])\S+:\d+:\d"
_AT = _INDENT + rb"at (?=%b|%b).{1,500}?(?:[)\]]|:(?:line )?\d+)(?:\x1b\[\d+m)*(?: \{)?\s*+$" % (_JAVA_CALL, _NODE_CALL)
_PYTHON = rb'  File "[^"]+", line \d+(?:, in \S+)?\s*+$'
_GO = rb"goroutine \d+ [^\[]{0,60}\[[^\]]+\]:\s*+$"
# PHP, native code and Dart.
_NUMBERED = rb"(?:^| )#\d+ (?:[^(]{1,300}\(\d+\): |\{main\}|\[internal| *0x[0-9a-f]+ |  +\S.{0,200} \(\w+:)"
_XDEBUG = rb"PHP +\d+\. \S+\("
_RUBY = rb":\d+:in (?P<ruby>[`'])[^']{1,200}'\s*+$"
_ELIXIR = rb"  (?:\(\w+ [\w.-]++\) )?[\w/.-]++:\d+: (?:anonymous fn/\d in )?[\w.:?!\"-]++/\d+\s*+$"
_PERL = rb"\t(?:[\w:]++\(.{0,500}\)|eval .{1,50}) called at \S+ line \d+\s*+$"
_PANICKED = rb"thread '[^']{1,200}+' (?:\(\d+\) )?panicked at "
_RUST = rb"note: run with `RUST_BACKTRACE|[Ss]tack backtrace:\s*+$|^Caused by:\s*+$"
_LUA = rb"stack traceback:\s*+$"
# Go's loggers write frames with no goroutine above them.
_GO_FILE = rb"^\t\S+\.go:\d+(?: \+0x\w+)?\s*+$"
_PLAIN_FRAMES = b"|".join([_AT, _NUMBERED, _XDEBUG, _RUBY, _ELIXIR, _PERL])
_FRAME = lazy(
    rb"(?P<python>%b)|(?P<go>%b)|(?P<go_file>%b)|(?P<rust>%b|%b)|(?P<lua>%b)|%b"
    % (_PYTHON, _GO, _GO_FILE, _PANICKED, _RUST, _LUA, _PLAIN_FRAMES)
)
# Each frame has one of these, which start with a word or with rare characters and so are found many times faster.
_AT_STEM = re.compile(rb"at (?:(?<=\tat )|(?<=  at )|(?<=#011at )|(?<=called at )|(?<=panicked at ))")
_FRAME_STEM = re.compile(
    rb'#\d|File "|\]:\s*+$|:in |\.exs?:|\.erl:|\.go:|BACKTRACE|PHP |:(?<=back:)|:(?<=trace:)|:(?<=d by:)'
)
_RUBY_HEAD = rb":\d+:in [`'][^']{1,200}': "
# These start a cause, whose message may take several lines.
_CAUSE = lazy(rb"Caused by: |Suppressed: | ---> |\[cause\]: |^Next [\w\\]++: |%b" % _RUBY_HEAD)
_CAUSE_MESSAGE = lazy(rb"Caused by: |\[cause\]: (?=[A-Z])|  cause: (?=\w*Error)|%b" % _RUBY_HEAD)
_MORE_FRAMES = lazy(
    rb"%b|\.\.\. \d+ (?:more|common frames|lines matching|levels)|--- End of |<asynchronous suspension>|^<---"
    rb'|^\[(?:stacktrace|previous exception)\]|^  thrown (?:in|at) |^"\}\s*+$|^(?:Last message|State)\b.*: |%b'
    % (_PLAIN_FRAMES, TRACE_OPTION)
)
_RUST_FRAMES = lazy(rb"%b|  \d+: +\S|    at \S+:\d|^    \S|note: Some details are omitted" % _RUST)
_LUA_FRAMES = lazy(rb"%b|\t\S.{0,300}: in |\t\(\.\.\.tail|\t\.\.\." % _LUA)
_RUST_START = lazy(_RUST)
_RUST_HEAD = lazy(rb"%b|^Error: " % _PANICKED)
_CLOSING = lazy(rb"(?<!  )\}\s*+$")
_RUBY_MESSAGE = lazy(_RUBY_HEAD)
_RUBY_FILE = lazy(rb"(?:\t|#011| )from .*|(?<!\S)\S*+$")
_RUBY_CLASS_LAST = lazy(rb" \([A-Z][\w:]*+\)\s*+$")
_NODE_VERSION = b"Node.js v"
# A line that starts with the name of an exception.
EXCEPTION_LINE = lazy(
    rb'(?:Exception in thread "[^"]*+" |Unhandled [eE]xception[.:] |Uncaught |\*\* \()?'
    rb"(?P<name>(?<=\* \()[\w.]++|(?:[a-z]\w*+\.){2,30}[A-Z][\w$]*+"
    rb"|[\w$.:\\]*+(?:(?<=Error)|(?<=Exception)|(?<=Error:)|(?<=Exception:)))"
    rb"(?:[:)]| [\[(]|(?<=:)|\s*+$)"
)
_EXCEPTION = lazy(rb"(?<![\w$.])(?:[\w$]++\.){0,30}[\w$]*?(?:Error\b|Exception\b(?! in))")
_PYTHON_EXCEPTION = lazy(rb"[A-Za-z_][\w.<>]*(?::|\s*+$)")
_PYTHON_CHAIN = lazy(rb"During handling of the above|The above exception was the direct")
# What database drivers add under an exception's first line.
_PYTHON_DETAIL = lazy(rb"\s+\S|\[(?:SQL|parameters): |\(Background on |(?:DETAIL|HINT|CONTEXT|LINE \d+): ")
_GROUP_MEMBER = lazy(rb" *(?:\+-|\|)")
_PANIC = lazy(rb"panic(?::| serving)|fatal error:")
_GO_PLACE = lazy(_INDENT + rb"\S+:\d+(?: \+0x\w+)?(?: fp=.*)?\s*+$")
_GO_OTHER = lazy(rb"goroutine \d+ .*\]:\s*+$|exit status \d+\s*+$|\.\.\.\w+ frames elided")


class StackTrace(NamedTuple):
    """Lines `start` up to `end`. `summary` names the exception, and is empty for frames that have lost their head.

    What stands before `column` in each line is the header of whatever carried it. `place` is where it was raised.
    """

    start: int
    end: int
    summary: bytes
    lacks_its_end: bool = False
    column: int = 0
    place: str = ""


def is_frame(line: bytes) -> bool:
    return bool(_frame(unwrapped(line)))


def is_head(line: bytes) -> bool:
    """Whether frames may follow."""
    line = unwrapped(line[:_LONGEST_FRAME])
    return b"Traceback (" in line or bool(_EXCEPTION.search(line) or _PANIC.search(line)) or b"panicked at" in line


def trace_at(lines: list[bytes], at: int, floor: int) -> StackTrace | None:
    """The trace of which line `at` is the first frame. It does not reach back before `floor`.

    In a container's log, lines of the other stream may stand within it.
    """
    if not (stream_of(lines[at]) or is_wrapped(lines[at])):
        return _trace_at(lines, at, floor)
    for reach in _LINES_UNWRAPPED:
        around = range(max(floor, at - LOOK_BACK), min(at + reach, len(lines)))
        places = places_in_stream(lines, at, around)
        if not (trace := _trace_at([unwrapped(lines[index]) for index in places], places.index(at), 0)):
            return None
        trace = trace._replace(start=places[trace.start], end=places[trace.end - 1] + 1)
        if trace.end + LOOK_BACK < around.stop or around.stop == len(lines):
            break
    return trace


def record_above(lines: list[bytes], trace: StackTrace, floor: int) -> int | None:
    """The line with a header whose message, which may take many lines, runs on into the trace."""
    start = max(floor, trace.start - _LONGEST_MESSAGE)
    *above, first = map(unwrapped, lines[start : trace.start + 1])
    if starts_a_record(first[trace.column :]):
        return None
    places = _message_above([*above, first], len(above), 0, trace.column)
    return next((start + at for at in places if starts_a_record(above[at][trace.column :])), None)


def _frame(line: bytes) -> re.Match[bytes] | None:
    """rsyslog writes a whole trace as one line, with #012 for each line feed."""
    if len(line) > _LONGEST_FRAME or not (_AT_STEM.search(line) or _FRAME_STEM.search(line)) or b"#012" in line:
        return None
    return _FRAME.search(line)


def _trace_at(lines: list[bytes], at: int, floor: int) -> StackTrace | None:
    if not (frame := _frame(lines[at])):
        return None
    before = range(at - 1, max(floor, at - _LONGEST_HEAD) - 1, -1)
    if frame["python"]:
        start = at - 1 if before and b"Traceback (most" in lines[at - 1] else at
        was_logged = start > floor and starts_a_record(lines[start - 1][frame.start() :])
        return _python_trace(lines, at, frame.start(), was_logged)._replace(start=start)
    if frame["go"] or frame["go_file"]:
        end = _go_end(lines, at, frame.start())
        if frame["go"] and (head := _nearest(_PANIC, lines, before)):
            summary = lines[head[0]][head[1].start() :]
            return StackTrace(head[0], end, summary, column=frame.start(), place=place_of_panic(summary, lines[at:end]))
        return StackTrace(at - bool(frame["go_file"] and before), end, b"")
    prefix = lines[at][: frame.start()]
    prefix = (_RUBY_FILE.sub(b"", prefix, count=1) if frame["ruby"] else prefix).rstrip()
    column = len(prefix) + 1 if starts_a_record(prefix) or prefix.endswith(b"|") else 0
    if frame["rust"]:
        return _rust_trace(lines, at, floor, column)
    end = _end_of(_LUA_FRAMES, lines, at) if frame["lua"] else _frames_end(lines, at, column)
    if found := _head(lines, at, floor, column):
        index, summary = found
        cause, frames = _root_cause(lines[at:end])
        summary = _with_cause(summary, cause)
        # Ruby names the innermost frame before the message.
        place = place_of(summary, [lines[index], *frames] if frame["ruby"] and not cause else frames)
        return StackTrace(_with_excerpt(lines, index, floor), end, summary, column=column, place=place)
    if not before:
        return StackTrace(at, end, b"")
    return StackTrace(at - 1, end, lines[at - 1], place=place_of(lines[at - 1], lines[at:end]))


def _with_excerpt(lines: list[bytes], head: int, floor: int) -> int:
    """Node starts an uncaught error with the place, the source line, a caret and a blank line, unless that is lost."""
    carets = (at for at in (head - 2, head - 1) if at - 2 >= floor and lines[at].rstrip().endswith(b"^"))
    return next(carets, head + 2) - 2


def _nearest(head: re.Pattern[bytes], lines: list[bytes], places: Iterable[int]) -> tuple[int, re.Match[bytes]] | None:
    return next(((at, match) for at in places if (match := head.search(lines[at], 0, _LONGEST_FRAME))), None)


def _message_above(lines: list[bytes], at: int, floor: int, column: int) -> Iterator[int]:
    """The lines that may be one message with the frame at `at`, nearest first."""
    for index in range(at - 1, max(floor, at - _LONGEST_MESSAGE) - 1, -1):
        if not has_prefix_of(lines[index], lines[at], column):
            return
        yield index
        if starts_a_record(lines[index][column:]):
            return


def _head(lines: list[bytes], at: int, floor: int, column: int) -> tuple[int, bytes] | None:
    """Where the exception is named, and what is said of it there."""
    for index in _message_above(lines, at, floor, column):
        line = lines[index]
        if b":in " in line and (match := _RUBY_MESSAGE.search(line, 0, _LONGEST_FRAME)):
            return index, line[match.end() :]
        if b":in " in lines[at] and _RUBY_CLASS_LAST.search(line[-_LONGEST_CLASS:]):
            return index, line[column:]
        if match := EXCEPTION_LINE.match(line, column, _LONGEST_FRAME):
            # Some libraries start the message on the next line.
            is_bare = line.rstrip().endswith(b":") and index + 1 < at
            return index, line[match.start("name") :].rstrip() + (b" " + lines[index + 1][column:]) * is_bare
    found = _nearest(_EXCEPTION, lines, range(at - 1, max(floor, at - _LONGEST_HEAD) - 1, -1))
    return found and (found[0], lines[found[0]][found[1].start() :])


def _rust_trace(lines: list[bytes], at: int, floor: int, column: int) -> StackTrace | None:
    """A panic is found by its first line, and an error that main returns by the causes under it."""
    if not (found := _nearest(_RUST_HEAD, lines, [at, *_message_above(lines, at, floor, column)])):
        return None
    start, head = found[0], lines[found[0]][found[1].start() :].rstrip()
    below = list(takewhile(lambda index: not _RUST_HEAD.search(lines[index]), _message_below(lines, start + 1, column)))
    message = [lines[index][column:] for index in below[:1] if head.endswith(b":")]
    frames = _nearest(_RUST_START, lines, below)
    end = _end_of(_RUST_FRAMES, lines, frames[0]) if frames else max(at + 1, start + 1 + len(message))
    if b"".join(lines[end : end + 2]).strip() == b"Stack backtrace:":
        end = _end_of(_RUST_FRAMES, lines, end + 1)
    return StackTrace(start, end, b" ".join([head, *message]), column=column, place=place_of(b"", [head]))


def _end_of(frames: re.Pattern[bytes], lines: list[bytes], at: int) -> int:
    while at < len(lines) and frames.search(lines[at], 0, _LONGEST_FRAME):
        at += 1
    return at


def _message_below(lines: list[bytes], at: int, column: int) -> Iterator[int]:
    """The lines from `at` on that may continue the message before it."""
    for index in range(at, min(at + _LONGEST_MESSAGE, len(lines))):
        if starts_a_record(lines[index][column:]) or not has_prefix_of(lines[index], lines[at - 1], column):
            return
        yield index


def _root_cause(frames: list[bytes]) -> tuple[bytes, list[bytes]]:
    """The last cause that is named among them, and the frames with those of that cause first."""
    for at in reversed(range(len(frames))):
        if b": " in frames[at] and (found := _CAUSE_MESSAGE.search(frames[at], 0, _LONGEST_FRAME)):
            return frames[at][found.end() :], frames[at:] + frames[:at]
    return b"", frames


def _with_cause(summary: bytes, cause: bytes) -> bytes:
    """Programs wrap many different failures in one exception."""
    return b"%b Caused by: %b" % (summary.rstrip(), cause) if cause.strip() not in (b"", summary.strip()) else summary


def _python_trace(lines: list[bytes], first: int, column: int, was_logged: bool) -> StackTrace:
    """Python prints the root cause first, and each exception's innermost frame last."""
    end, raised = _python_end(lines, first, column, was_logged)
    if not raised:
        return StackTrace(first, end, b"", lacks_its_end=True, column=column)
    summary = _with_cause(lines[raised[-1]][column:], lines[raised[0]][column:])
    frames = [*reversed(lines[first : raised[0]]), *reversed(lines[raised[0] : end])]
    place = place_of(summary, [line for line in frames if line.startswith(b'  File "', column)])
    return StackTrace(first, end, summary, column=column, place=place)


def _python_end(lines: list[bytes], at: int, column: int, was_logged: bool) -> tuple[int, list[int]]:
    """Also the lines that name its exceptions, unless the last is missing."""
    raised = []
    while True:
        while at < len(lines) and lines[at][column : column + 2] == b"  ":
            at += 1
        if at == len(lines) or not _PYTHON_EXCEPTION.match(lines[at], column):
            return at, []
        raised.append(at)
        summary, at = lines[at][column:], at + 1
        while b"Group" in summary and at < len(lines) and _GROUP_MEMBER.match(lines[at], max(column - 2, 0)):
            at += 1
        below = list(takewhile(lambda index: b"Traceback (" not in lines[index], _message_below(lines, at, column)))
        after = at + len(below)
        if not (after < len(lines) and b"Traceback (" in lines[after]) or not _nearest(_PYTHON_CHAIN, lines, below):
            # Where each record has a header, all up to the next one is the message.
            is_bounded = starts_a_record(lines[after][column:]) if after < len(lines) else was_logged
            return _python_message_end(lines, below, at, column, is_bounded=is_bounded), raised
        at = after + 1


def _python_message_end(lines: list[bytes], below: list[int], end: int, column: int, *, is_bounded: bool) -> int:
    """Unless it `is_bounded`, a message reaches to the last line that is plainly a detail."""
    for index in below:
        line = lines[index][:_LONGEST_FRAME]
        if _PYTHON_DETAIL.match(line, column) and not _frame(line):
            end = index + 1
        elif _frame(line) or is_head(line) or index > end + _LONGEST_HEAD:
            break
        elif is_bounded and line[column:].strip():
            end = index + 1
    return end


def _frames_end(lines: list[bytes], at: int, column: int) -> int:
    while at < len(lines):
        if _MORE_FRAMES.search(lines[at], 0, _LONGEST_FRAME):
            at += 1
            if lines[at - 1].rstrip().endswith(b" {"):  # Node lists the error's properties.
                closings = (
                    index for index, line in enumerate(lines[at : at + LOOK_BACK]) if _CLOSING.search(line[-200:])
                )
                at += next(closings, -1) + 1
        elif _CAUSE.search(lines[at], 0, _LONGEST_FRAME):
            more = _nearest(_MORE_FRAMES, lines, _message_below(lines, at + 1, column))
            at = more[0] if more else at + 1
        elif lines[at].startswith(_NODE_VERSION, column):
            return at + 1
        elif lines[at][column:].strip():
            break
        elif b"".join(lines[at + 1 : at + 2]).startswith(b"[previous exc", column):
            at += 2
        elif b"".join(lines[at + 1 : at + 2]).startswith((b"Next ", _NODE_VERSION), column):
            at += 1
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
