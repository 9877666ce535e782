"""How a log was saved, and whether it can be read in the encoding that was stated."""

import errno
import re
from typing import NamedTuple

from webencodings import Encoding

from reach_ci.core.decoding import encoding_named, encoding_of

SAMPLE = 16 * 1024

_NOT_TEXT = {b"PK\x03\x04": "zip", b"\x28\xb5\x2f\xfd": "zstd", b"\x1f\x8b\x08": "gzip", b"\xfd7zXZ\0": "xz"}
_LONE_NUL = rb"(?<=[^\0])\0(?=[^\0])"
_STRAY_BYTES = 2


class Undecodable(Exception):
    """A log is in another encoding than it was taken to be."""


class Form(NamedTuple):
    """`ends_in_cr` means that a carriage return ends a line. Otherwise it redraws one, as a progress bar does.

    `is_vouched_for` means that UTF-8 was stated, so that whatever is not UTF-8 is known to be damage.
    """

    encoding: Encoding
    ends_in_cr: bool = False
    is_vouched_for: bool = False

    @property
    def is_wide(self) -> bool:
        """In every other encoding, the bytes of a line end and of a NUL are part of no other character."""
        return str(self.encoding.name).startswith("utf-16")

    def narrowed(self, data: bytes) -> bytes:
        """Fit to be cut into lines. Nothing is replaced yet, so that `bytes_before` is exact."""
        if not self.is_wide:
            return data
        return self._text(data[: len(data) & ~1], "surrogatepass").encode(errors="surrogatepass")

    def bytes_before(self, rest: bytes, data: bytes) -> int:
        """Where in `data` the `rest` of its narrowed form starts."""
        if not self.is_wide:
            return len(data) - len(rest)
        return (len(data) & ~1) - len(rest.decode(errors="surrogatepass").encode("utf-16-le", "surrogatepass"))

    def to_utf8(self, lines: bytes) -> bytes:
        """Of whole, narrowed lines."""
        if self.is_wide or self.encoding.name == "utf-8" or not lines:
            return lines
        # Half a character at the very end would take the line feed with it.
        return self._text(lines[:-1], "replace").encode() + b"\n"

    def misreads(self, data: bytes) -> bool:
        """Lines are counted and not bytes, most of which are ASCII in any language's log."""
        sample = data[:SAMPLE]
        if self.is_vouched_for:
            return False
        if self.is_wide:
            return b"\n" in sample[:-1] and not re.search(rb"[\r\n]", self.narrowed(sample))
        if b"\0" in sample and len(re.findall(_LONE_NUL, sample)) > max(len(sample) // 8, _STRAY_BYTES):
            return True
        if sample.isascii():
            return False
        text = re.sub("[\udc80-\udcff]", "\udc80", self._text(sample, "surrogateescape"))
        bad = text.count("\udc80")
        good = len(text) - len(text.encode("ascii", "ignore")) - bad
        lines = [line for line in re.split("[\r\n]", text) if line]
        damaged = sum("\udc80" in line for line in lines)
        return bad > max(good, _STRAY_BYTES) and damaged >= max(len(lines) / 4, min(len(lines), 2))

    @property
    def complaint(self) -> str:
        return (
            f"is not {self.encoding.name} text; set the var encoding (or --encoding) to what it is in, "
            "such as gb18030, windows-1252 or utf-16le, or to utf-8 to read past damage"
        )

    def check(self, start: bytes) -> None:
        if self.misreads(start):
            raise Undecodable(f"much of it {self.complaint}")

    def _text(self, data: bytes, errors: str) -> str:
        """A byte order mark counts only at the start of the file, so a piece goes straight to the codec."""
        return str(self.encoding.codec_info.decode(data, errors)[0])


def form_of(start: bytes, stated: str) -> Form:
    """By a file's first bytes, and the name of the encoding that the user gave, if any."""
    for magic, name in _NOT_TEXT.items():
        if start.startswith(magic):
            raise OSError(errno.EINVAL, f"it holds {name} data, not text")
    encoding = encoding_of(start, encoding_named(stated))
    text = Form(encoding).narrowed(start[:SAMPLE])
    ends_in_cr = b"\n" not in text and b"\r" in text.rstrip(b"\r")
    return Form(encoding, ends_in_cr, is_vouched_for=bool(stated.strip()) and encoding.name == "utf-8")
