"""Bytes into text. A byte order mark decides, or else the stated encoding, or else UTF-8. Nothing is guessed."""

import codecs
from contextlib import suppress

import webencodings
from webencodings import UTF8, Encoding

from reach_ci.core.errors import UsageError
from reach_ci.core.text import clip

ENCODING_CURE = "give one such as utf-8, utf-16le, windows-1252, gb18030 or shift_jis"


def decode(data: bytes, encoding: Encoding = UTF8, errors: str = "replace") -> str:
    return str(webencodings.decode(data, encoding, errors)[0])


def encoding_of(start: bytes, stated: Encoding) -> Encoding:
    """The one that `decode` takes for a file which starts so."""
    return webencodings.decode(start[:3], stated)[1]


def find_encoding(label: str) -> Encoding | None:
    """By its name on the web or in Python. No name means UTF-8."""
    found = webencodings.lookup(label.strip() or "utf-8") if label.isascii() else None
    if not found:
        with suppress(LookupError, ValueError):
            name = codecs.lookup(label).name
            known = filter(None, map(webencodings.lookup, webencodings.LABELS))
            found = webencodings.lookup(name) or next((each for each in known if each.codec_info.name == name), None)
    # Browsers give this name to the encodings that they refuse to read.
    return found if found and found.name != "replacement" else None


def encoding_named(label: str) -> Encoding:
    if encoding := find_encoding(label):
        return encoding
    raise UsageError(f'"{clip(label, 60)}" is no known encoding; {ENCODING_CURE}')
