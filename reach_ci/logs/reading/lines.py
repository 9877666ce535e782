"""From pieces of a stream, however it was saved, to blocks of whole lines in UTF-8."""

import codecs
import errno
from collections.abc import Callable
from typing import NamedTuple

BLOCK = 1024 * 1024
LONGEST_LINE = 64 * 1024
SAMPLE = 16 * 1024

_NOT_TEXT = {b"PK\x03\x04": "zip", b"\x28\xb5\x2f\xfd": "zstd", b"\x1f\x8b\x08": "gzip", b"\xfd7zXZ\0": "xz"}


class Form(NamedTuple):
    """`ends_in_cr` means that a carriage return ends a line. Otherwise it redraws one, as a progress bar does."""

    encoding: str = "utf-8"
    ends_in_cr: bool = False

    def to_utf8(self, data: bytes) -> bytes:
        if self.encoding == "utf-8":
            return data
        return data[: len(data) & ~1].decode(self.encoding, "surrogatepass").encode(errors="surrogatepass")

    def bytes_before(self, rest: bytes, data: bytes) -> int:
        """Where in `data` the `rest` of its UTF-8 starts."""
        if self.encoding == "utf-8":
            return len(data) - len(rest)
        return (len(data) & ~1) - len(rest.decode(errors="surrogatepass").encode(self.encoding, "surrogatepass"))


def form_of(start: bytes) -> Form:
    """By a file's first bytes."""
    for magic, name in _NOT_TEXT.items():
        if start.startswith(magic):
            raise OSError(errno.EINVAL, f"it holds {name} data, not text")
    sample = start[:SAMPLE]
    text = Form(encoding := _encoding(sample)).to_utf8(sample)
    return Form(encoding, b"\n" not in text and b"\r" in text.rstrip(b"\r"))


def _encoding(sample: bytes) -> str:
    """UTF-16 has a NUL on one side of each ASCII character. A hole or a stray NUL in UTF-8 favours neither side."""
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    is_lopsided = abs(even - odd) > max(len(sample) // 8, 1)
    if sample.startswith(codecs.BOM_UTF16_LE) or (is_lopsided and odd > even):
        return "utf-8" if sample[2:4] == b"\0\0" else "utf-16-le"  # UTF-32 reads best with its NULs dropped.
    return "utf-16-be" if sample.startswith(codecs.BOM_UTF16_BE) or is_lopsided else "utf-8"


def whole_lines(
    data: bytes, form: Form, *, mid_line: bool, is_last: bool, to_hold: Callable[[bytes], int] | None = None
) -> tuple[bytes, int, bool]:
    """The lines to pass on, how many bytes they use up, and whether that stops inside a line.

    A line that `data` does not finish is left for later, unless it `is_last` or is too long to wait for. So are as
    many of the last bytes as `to_hold` says.
    """
    raw = form.to_utf8(data)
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
    return lines.replace(codecs.BOM_UTF8, b"") if b"\xef" in lines else lines
