"""Make a huge line short enough to parse. JSON keeps its last fields, since its level may be one of them."""

import re
from typing import Any

import msgspec

_LONGEST_HEADER = 300
_LONGEST_VALUE = 2000
_MOST_ITEMS = 10


def shortened(line: bytes, size: int) -> bytes:
    if (start := line.find(b'{"', 0, _LONGEST_HEADER)) < 0:
        return _cut(line, size)
    try:
        fields = _shrunk(msgspec.json.decode(line[start:].decode(errors="replace")), size)
        sizes = {key: len(msgspec.json.encode({key: value})) for key, value in fields.items()}
    except (msgspec.DecodeError, RecursionError):
        return _cut(line, size)
    excess = start + sum(sizes.values()) - size
    for key in sorted(sizes, key=sizes.__getitem__, reverse=True):
        if excess > 0:
            excess -= sizes[key]
            del fields[key]
    return line[:start] + msgspec.json.encode(fields)


def _shrunk(value: Any, size: int) -> Any:
    if isinstance(value, dict):
        return {key: _shrunk(each, size) for key, each in value.items()}
    if isinstance(value, list):
        return [_shrunk(each, size) for each in value[:_MOST_ITEMS]]
    if not isinstance(value, str) or len(text := value.encode()) <= _LONGEST_VALUE:
        return value
    if value.startswith("Traceback"):  # Python names the exception last.
        text = _cut(text, _LONGEST_VALUE) + b"\n" + _cut(text.rstrip().rpartition(b"\n")[2], _LONGEST_VALUE)
    else:  # Docker's `log` may be a record itself, which grows again when it is quoted.
        text = (
            shortened(text, max(size // 3, _LONGEST_VALUE))
            if b'{"' in text[:_LONGEST_HEADER]
            else _cut(text, _LONGEST_VALUE)
        )
    return text.decode(errors="replace")


def _cut(text: bytes, size: int) -> bytes:
    """Far beyond what is ever shown, and between words, so that no half of a secret is left."""
    return re.sub(rb"[\w+/=.-]*", b"", text[size::-1], count=1)[::-1] if len(text) > size else text
