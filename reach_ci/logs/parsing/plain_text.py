"""A log's bytes as text."""

import re

_ESCAPES = re.compile(
    r"(?:\x1b|#033)(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b]*\x07?)|[\x00-\x08\x0b-\x1f\x7f\ufeff]",
)
_AS_WINDOWS_1252 = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)}


def decoded(data: bytes) -> str:
    """Several programs may write to one log, so each byte that is not UTF-8 is read as Latin-1, in Windows's form."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode(errors="surrogateescape").translate(_AS_WINDOWS_1252)


def printable(line: bytes) -> str:
    """Without colours and other control codes."""
    text = decoded(line).rstrip()
    return text if text.isprintable() else _ESCAPES.sub("", text).rstrip()
