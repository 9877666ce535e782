"""From pieces of a stream, however it was saved, to blocks of whole lines in UTF-8."""

import codecs
from collections.abc import Callable

from reach_ci.logs.reading.form import Form

BLOCK = 256 * 1024
LONGEST_LINE = 64 * 1024


def whole_lines(
    data: bytes, form: Form, *, mid_line: bool, is_last: bool, to_hold: Callable[[bytes], int] | None = None
) -> tuple[bytes, int, bool]:
    """The lines to pass on, how many bytes they use up, and whether that stops inside a line.

    A line that `data` does not finish is left for later, unless it `is_last` or is too long to wait for. So are as
    many of the last bytes as `to_hold` says.
    """
    raw = form.narrowed(data)
    text = raw.replace(b"\r", b"\n") if form.ends_in_cr else raw
    start = text.find(b"\n") + 1 if mid_line else 0
    if mid_line and not start:
        return b"", form.bytes_before(b"", data), True
    end = max(text.rfind(b"\n") + 1, start)
    # A writer that was truncated under leaves a hole of NUL bytes.
    rest = text[end:].lstrip(b"\0")
    if rest and (is_last or len(rest) > LONGEST_LINE):
        return _clean(raw[start:end] + rest[:LONGEST_LINE] + b"\n", form), form.bytes_before(b"", data), True
    if to_hold and not is_last and (held := to_hold(text[start:])):
        end, rest = len(text) - held, text[-held:]
    return _clean(raw[start:end], form), form.bytes_before(rest, data), False


def _clean(lines: bytes, form: Form) -> bytes:
    if form.ends_in_cr:
        lines = lines.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    # A search for one byte is many times faster than a replacement that finds nothing.
    lines = lines.replace(b"\0", b"") if b"\0" in lines else lines
    lines = form.to_utf8(lines)
    return lines.replace(codecs.BOM_UTF8, b"") if b"\xef" in lines else lines
