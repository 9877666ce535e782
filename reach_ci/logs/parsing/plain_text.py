"""A log's lines, and their text without what was meant for a terminal."""

import re
from io import BytesIO

_ESCAPE = re.compile(rb"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|[ -/]*+[0-~])?")
CONTROLS = bytes({*range(32), 127} - set(b"\t\n"))


def lines_of(data: bytes) -> list[bytes]:
    """With their line feeds. This is twice as fast as `split`."""
    return BytesIO(data).readlines()


def strip_colours(text: bytes) -> bytes:
    """And every other escape sequence, such as a link or a move of the cursor."""
    return _ESCAPE.sub(b"", text)


def printable(line: bytes) -> str:
    """The reader has put `line` into UTF-8."""
    text = line.decode(errors="replace").rstrip()
    if text.isprintable():
        return text
    plain = strip_colours(line.replace(b"#033[", b"\x1b["))  # As rsyslog writes it.
    return plain.translate(None, CONTROLS).decode(errors="replace").replace("\ufeff", "").rstrip()
