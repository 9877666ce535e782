"""The one redactor. Model requests, reports, logs and errors all pass through it."""

import json
import re
from binascii import b2a_base64
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, TypeVar, cast
from urllib.parse import quote, quote_plus

from msgspec import Struct, structs

from reach_ci.core.markup import escape_markdown
from reach_ci.redaction.credentials import MASK, find_credentials
from reach_ci.redaction.known_secrets import SHORTEST, KnownSecrets
from reach_ci.redaction.scan import Credential
from reach_ci.redaction.secret_names import is_secret_name, names_the_secret_itself
from reach_ci.redaction.values import is_common_word, is_words

T = TypeVar("T")

MASK_NOTE = f"{MASK} stands for a secret that was hidden from you. The real text has a value there; it is not a defect."

# A shorter secret is masked only as a whole word, or it would eat pieces of ordinary ones.
_SHORTEST_INSIDE_WORDS = 6
_LONGEST_REMEMBERED = 200_000
_PATH = r"(?:~|\.\.?)?(?:/[a-z0-9_.-]++){2,}+"


class Redactor:
    """Masks the values that it was told of and anything shaped like a credential. Line numbers are kept."""

    def __init__(self) -> None:
        self._known = KnownSecrets()
        # Those of the known values that are plain words, and that nobody declared.
        self._words: set[str] = set()
        # One text often passes several exits in a row.
        self._find = lru_cache(32)(find_credentials)
        self._variables: set[tuple[str, str]] = set()
        # For those who have stored what it had passed. Each gets a redactor that knows only the new secrets.
        self.on_learning: list[Callable[[Redactor], None]] = []

    def add(self, secret: object) -> None:
        """Mask this value, or each value inside it, from now on."""
        values = list(_values(secret))
        self._words.difference_update(values)
        if new := [value for value in values if len(value) >= SHORTEST and value not in self._known]:
            spellings = {spelling for value in new for spelling in _spellings(value)}
            self._known.add(spellings)
            for tell in list(self.on_learning):
                newcomer = Redactor()
                newcomer._known.add(spellings)
                tell(newcomer)

    def add_unless_common(self, secret: str) -> None:
        """For values that nobody declared: masking `postgres` or `ollama` everywhere would garble reports."""
        if len(secret) >= _SHORTEST_INSIDE_WORDS and not is_common_word(secret):
            is_a_word = secret in self._words or (secret not in self._known and secret.isalpha() and is_words(secret))
            self.add(secret)
            if is_a_word:
                self._words.add(secret)

    def add_variables(self, variables: Mapping[str, str]) -> None:
        """Add the secrets of an environment, which is full of defaults and of paths to key files."""
        for name, value in variables.items():
            if _is_named_as_secret(name, value) and not re.fullmatch(_PATH, value):
                self.add_unless_common(value)

    def add_named(self, values: object) -> None:
        """Add each value, at any depth, whose key says that it is a secret."""
        if values and (secrets := list(_named(values))):
            self.add(secrets)

    def text(self, text: str) -> str:
        """The one way in which text is masked, wherever it goes."""
        # All output passes here, and half a character, as JSON or a file name can hold, could not be written.
        text = text if text.isascii() else text.encode(errors="backslashreplace").decode()
        return self.mask(text, self._find(text) if len(text) <= _LONGEST_REMEMBERED else find_credentials(text))

    def mask(self, text: str, credentials: Sequence[Credential]) -> str:
        """Mask the known values and these, for a caller that has already searched a file.

        What was a variable there stays one when its line goes on to a prompt or a report, where no file is known.
        """
        self._variables.update((each.name, each.value) for each in credentials if each.kind == "variable")
        spans = [(each.start, each.end) for each in credentials if not self._is_variable(each)]
        spans += self._known_places(text)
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
        return any(self._known_places(text))

    def _is_variable(self, found: Credential) -> bool:
        return found.kind in ("word", "variable") and (found.name, found.value) in self._variables

    def _known_places(self, text: str) -> Iterator[tuple[int, int]]:
        for start, end in self._known.places(text):
            is_in_a_name = text[start:end] in self._words and _is_in_a_name(text, start, end)
            if _counts(text, start, end) and not is_in_a_name:
                yield start, end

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


def _values(secret: object) -> Iterator[str]:
    if isinstance(secret, Mapping | list):
        for part in secret.values() if isinstance(secret, Mapping) else secret:
            yield from _values(part)
    elif isinstance(secret, str | int) and not isinstance(secret, bool):
        yield str(secret).strip()


def _named(values: object) -> Iterator[object]:
    if isinstance(values, Mapping):
        for name, value in values.items():
            yield from [value] if _is_named_as_secret(str(name), value) else _named(value)
    elif isinstance(values, list):
        for value in values:
            yield from _named(value)


def _holds_secret(name: object, value: object) -> bool:
    return isinstance(value, str) and len(value) >= 8 and _is_named_as_secret(str(name), value)


def _is_named_as_secret(name: str, value: object) -> bool:
    """`SECRET_STAGE=production` is about secrets, and its word must not vanish from every report."""
    if not is_secret_name(name):
        return False
    return not (isinstance(value, str) and is_words(value)) or names_the_secret_itself(name) or "passw" in name.lower()


def _is_in_a_name(text: str, start: int, end: int) -> bool:
    """Whether a word is only a part of a path or of a longer word."""
    before, after = text[max(0, start - 1) : start], text[end : end + 2]
    return bool(re.match(r"[A-Za-z/_]", before) or re.match(r"[A-Za-z/_]|\.[a-z]", after))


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
