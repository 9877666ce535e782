"""A program's own line, inside what a container runtime or syslog has put around it."""

import msgspec

from reach_ci.logs.parsing.dialects import TRACE_LISTENER
from reach_ci.logs.parsing.lazy import lazy
from reach_ci.logs.parsing.plain_text import printable, strip_colours
from reach_ci.logs.parsing.structured import read_fields

_DOCKER = b'{"log":"'
_DOCKER_STREAM = lazy(rb'"stream" ?: ?"(stdout|stderr)"')
CRI_HEADER = lazy(rb"\S++ (stdout|stderr) ([FP])(?: |$)")
_BLANK = lazy(r"|\S++ std(?:out|err) [FP]|[\w.-]++ ++\|")
_LONGEST_BLANK = 1000
# An escape sequence may end in m, and a runtime's header in a capital.
_ENDS_OF_TEXT = {bytes([each]) for each in b"abcdefghijklnopqrstuvwxyz0123456789.,:;)]'\""}
_RECORD = lazy(
    rb"\W{0,2}(?:\d{4}[-/.]\d\d[-/.]\d\d|[IWEF]\d{4} |(?:TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERROR|SEVERE|FATAL"
    rb'|CRITICAL)\b|(?:trce|dbug|info|warn|fail|crit): |(?:time|ts|level)=)|\{"|\S.{0,40}?\d\d:\d\d:\d\d|%b'
    % TRACE_LISTENER.encode()
)


class _DockerEnvelope(msgspec.Struct):
    log: str


_decode_envelope = msgspec.json.Decoder(_DockerEnvelope).decode


def is_wrapped(line: bytes) -> bool:
    """Docker puts `log` first, and a tool that has rewritten its file may not."""
    return line[:1] == b"{" and (
        line.startswith(_DOCKER) or (line.find(b'"log"') > 0 and bool(_DOCKER_STREAM.search(line)))
    )


def stream_of(line: bytes) -> bytes:
    """Empty unless a container runtime names it."""
    found = _DOCKER_STREAM.search(line) if line[:1] == b"{" else CRI_HEADER.match(line)
    return found[1] if found else b""


def unwrapped(line: bytes) -> bytes:
    if not is_wrapped(line):
        return line
    try:
        text = _decode_envelope(line).log
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):  # It was cut, or has stray bytes.
        fields = read_fields(line.decode(errors="replace"))
        if not fields or not isinstance(fields.get("log"), str):
            return line
        text = fields["log"]
    return text.removesuffix("\n").encode(errors="replace")


def plain(line: bytes) -> bytes:
    line = unwrapped(line)
    return strip_colours(line) if b"\x1b" in line else line


def is_blank(line: bytes) -> bool:
    if line.rstrip()[-1:] in _ENDS_OF_TEXT or len(line) > _LONGEST_BLANK:
        return False
    return bool(_BLANK.fullmatch(printable(unwrapped(line))))


def starts_a_record(text: bytes) -> bool:
    """Whether it has a time or a level of its own, and so continues nothing."""
    return bool(_RECORD.match(text))


def has_prefix_of(line: bytes, other: bytes, column: int) -> bool:
    """Whether the same program wrote both, so far as what stands before `column` shows."""
    digits = b"0123456789 \r"
    return not column or line[:column].translate(None, digits) == other[:column].translate(None, digits)
