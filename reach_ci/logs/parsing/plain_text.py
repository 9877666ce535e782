"""A log's lines without what was meant for a terminal."""

import re

_ESCAPE = re.compile(rb"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|[ -/]*+[0-~])?")
CONTROLS = bytes({*range(32), 127} - set(b"\t\n"))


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
