"""The one redactor. Model requests, reports, logs and errors all pass through it."""

import json
import re
from binascii import b2a_base64
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar, cast
from urllib.parse import quote, quote_plus

from msgspec import Struct, structs

from reach_ci.core.markup import escape_markdown
from reach_ci.redaction.credentials import MASK, find_credentials
from reach_ci.redaction.known_secrets import SHORTEST, KnownSecrets
from reach_ci.redaction.secret_names import is_common_word, is_secret_name

T = TypeVar("T")

MASK_NOTE = f"{MASK} stands for a secret that was hidden from you. The real text has a value there; it is not a defect."

# A shorter secret is masked only as a whole word, or it would eat pieces of ordinary ones.
_SHORTEST_INSIDE_WORDS = 6
_TOLD_IN_A_LOG = (
    r"""(?i)(?:(?:pass(?:word|wd|phrase)|pwd|secret|token|api[_-]?key)=(?![=/])|pass(?:word|wd|phrase)["']?: +"""
    r"""|--(?:password|secret|token|api-key) +(?!-))(?:"([^"\n]{1,200})"|'([^'\n]{1,200})'|([^\s"'&;,]{1,200}))"""
    r"""|\b(?:mysql|mariadb)\w{0,10} [^\n]{0,200}?(?<= )(?-i:-p)(\S{1,200})"""
    r"""|cookie: +(?=[\w.-]{1,80}=)([^\n"']{1,4000})"""
)


class Redactor:
    """Masks the values that it was told of and anything shaped like a credential. Line numbers are kept."""

    def __init__(self) -> None:
        self._known = KnownSecrets()
        # For those who have stored what it had passed. Each gets a redactor that knows only the new secrets.
        self.on_learning: list[Callable[[Redactor], None]] = []

    def add(self, secret: object) -> None:
        """Mask this value, or each value inside it, from now on."""
        if new := [value for value in _values(secret) if len(value) >= SHORTEST and value not in self._known]:
            spellings = {spelling for value in new for spelling in _spellings(value)}
            self._known.add(spellings)
            for tell in list(self.on_learning):
                newcomer = Redactor()
                newcomer._known.add(spellings)
                tell(newcomer)

    def add_unless_common(self, secret: str) -> None:
        """For values that nobody declared: masking `postgres` or `ollama` everywhere would garble reports."""
        if len(secret) >= _SHORTEST_INSIDE_WORDS and not is_common_word(secret):
            self.add(secret)

    def add_named(self, values: object) -> None:
        """Add each value, at any depth, whose key says that it is a secret."""
        self.add(list(_named(values)))

    def text(self, text: str) -> str:
        # All output passes here, and half a character, as JSON or a file name can hold, could not be written.
        text = text if text.isascii() else text.encode(errors="backslashreplace").decode()
        return self.mask(text, [(found.start, found.end) for found in find_credentials(text)])

    def log_text(self, text: str) -> str:
        """In code, `password=word` names a variable. In a log it is the password, whatever it looks like."""
        text = self.text(text)
        found = (match for line in _telling_lines(text) for match in re.compile(_TOLD_IN_A_LOG).finditer(text, *line))
        spans = (match.span(match.lastindex or 0) for match in found)
        return self.mask(text, [(start, end) for start, end in spans if not text.startswith(MASK, start)])

    def mask(self, text: str, spans: list[tuple[int, int]]) -> str:
        """Mask the known values and these spans, for a caller that has already searched for credentials."""
        spans = spans + [place for place in self._known.places(text) if _counts(text, *place)]
        if not spans:
            return text
        pieces, done = [], 0
        for start, end in sorted(spans):
            if start >= done:
                pieces += [text[done:start], _mask(text[start:end])]
            elif end > done:
                pieces.append("\n" * text.count("\n", done, end))
            done = max(done, end)
        return "".join([*pieces, text[done:]])

    def knows_part_of(self, text: str) -> bool:
        return any(_counts(text, *place) for place in self._known.places(text))

    def data(self, value: T) -> T:
        """A copy of a record or of JSON-like data with all its text redacted."""
        return cast(T, self._redact(value, {}))

    def _redact(self, value: Any, seen: dict[str, str]) -> Any:
        if isinstance(value, str):
            if value not in seen:
                seen[value] = self.text(value)
            return seen[value]
        if isinstance(value, Struct):
            return type(value)(**{name: self._redact(part, seen) for name, part in structs.asdict(value).items()})
        if isinstance(value, Mapping):
            return {
                self._redact(name, seen): MASK if _holds_secret(name, part) else self._redact(part, seen)
                for name, part in value.items()
            }
        if isinstance(value, list | tuple):
            return [self._redact(part, seen) for part in value]
        return MASK if type(value) is int and value > 9999 and str(value) in self._known else value


def _telling_lines(text: str) -> set[tuple[int, int]]:
    """The spans of the lines that `_TOLD_IN_A_LOG` could match, which are found far quicker than it searches."""
    lower = text.encode("ascii", "replace").lower()
    lines = set()
    for word in (b"pass", b"pwd", b"secret", b"token", b"key", b"mysql", b"mariadb", b"cookie"):
        end = 0
        while (at := lower.find(word, end)) >= 0:
            end = lower.find(b"\n", at) % (len(lower) + 1)
            lines.add((lower.rfind(b"\n", 0, at) + 1, end))
    return lines


def _values(secret: object) -> Iterator[str]:
    if isinstance(secret, Mapping | list):
        for part in secret.values() if isinstance(secret, Mapping) else secret:
            yield from _values(part)
    elif isinstance(secret, str | int) and not isinstance(secret, bool):
        yield str(secret).strip()


def _named(values: object) -> Iterator[object]:
    if isinstance(values, Mapping):
        for name, value in values.items():
            yield from [value] if is_secret_name(str(name)) else _named(value)
    elif isinstance(values, list):
        for value in values:
            yield from _named(value)


def _holds_secret(name: object, value: object) -> bool:
    return isinstance(value, str) and len(value) >= 8 and is_secret_name(str(name))


def _spellings(secret: str) -> set[str]:
    """The forms that a secret takes in URLs, JSON, Markdown, Python's messages and headers."""
    raw = secret.encode(errors="replace")
    spellings = {secret, quote(raw), quote(raw, safe=""), quote_plus(raw), escape_markdown(secret), repr(secret)[1:-1]}
    spellings |= {json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]}
    spellings |= {line.strip() for line in secret.splitlines() if len(line.strip()) >= 8}
    if len(secret) >= _SHORTEST_INSIDE_WORDS:
        # Inside longer base64, as in `user:password`, the spelling depends on where the groups of three bytes fall.
        groups = [raw[skip : skip + (len(raw) - skip) // 3 * 3] for skip in range(3)]
        spellings |= {b2a_base64(part, newline=False).decode() for part in (raw, *groups) if len(part) >= 6}
    if credentials := re.fullmatch(r"(?i:bearer|basic|token) (\S{6,})", secret):
        spellings.add(credentials[1])
    return spellings


def _counts(text: str, start: int, end: int) -> bool:
    """Whether a known secret that stands here is to be masked."""
    if end - start < _SHORTEST_INSIDE_WORDS:
        neighbours = text[max(0, start - 1) : start] + text[end : end + 1]
        if any(character.isascii() and character.isalnum() for character in neighbours):
            return False
    # Text is often redacted twice, and a mask must survive that.
    return MASK not in text[max(0, end - len(MASK)) : start + len(MASK)]


def _mask(secret: str) -> str:
    return "\n".join(MASK if line.strip() else line for line in secret.split("\n"))
