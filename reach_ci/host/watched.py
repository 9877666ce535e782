"""Read the entries of `host-check`'s vars, such as `https://shop.example/health text=ok slow=2s`."""

import re
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlsplit

from reach_ci.core.durations import parse_duration
from reach_ci.core.errors import UsageError
from reach_ci.core.text import clip, suggest
from reach_ci.host.checks import HOST_CHECKS, Watched


def _size(text: str) -> int:
    if not (found := re.fullmatch(r"(?i)(\d{1,15}(?:\.\d{1,9})?) ?(?:([kmgt])i?)?b?", text)):
        raise ValueError("write a size as in 500, 10k, 2M or 1.5G")
    return int(float(found[1]) * 1024 ** " kmgt".index((found[2] or " ").lower()))


def _whole(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise ValueError(f'"{clip(text, 40)}" is no whole number')
    return int(text)


_PARSERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("status", "days", "least"), _whole),
    **dict.fromkeys(("slow", "age"), parse_duration),
    "text": str,
    "size": _size,
}


def read_entry(var: str, entry: object, defaults: Mapping[str, object]) -> Watched:
    """Raises ValueError, with the cure. A command line is no place for options, so only a known one counts there."""
    known = [name for check in HOST_CHECKS.values() if check.of == var for name in check.options]
    subject, *pairs = re.split(
        r"(?<!\s)\s++(least)=" if var == "processes" else r"(?<!\s)\s++([A-Za-z]++)=", str(entry).strip()
    )
    given = {name.lower(): value.strip() for name, value in zip(pairs[::2], pairs[1::2], strict=True)}
    for name in given.keys() - known:
        raise ValueError(f'there is no option "{name}" for {var}; {suggest(name, known)}')
    try:
        options = {name: _PARSERS[name](str(text)) for name, text in {**defaults, **given}.items() if name in known}
    except UsageError as error:
        raise ValueError(str(error)) from None
    return Watched(subject, _checked(var, subject), options)


def _checked(var: str, subject: str) -> str:
    """How to show it. A URL's login and query may be secrets."""
    if not subject or "\0" in subject:
        raise ValueError("it names nothing")
    if var == "ports":
        from reach_ci.host.checks.port import address_of

        address_of(subject)
    if var != "urls":
        return subject
    parts = urlsplit(subject)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("a URL starts with http:// or https://; write a comma in one as %2C")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
