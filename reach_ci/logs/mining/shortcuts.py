"""Know a line again without parsing it, which is a hundred times slower.

A line's *key* is the line without digits and hexadecimal letters, made for a whole block in one call. Where names
vary, keys do too; the *signature* is then the key's tokens, with a blank for each that no cluster has.
"""

import string
from collections.abc import Iterable
from itertools import count, filterfalse, repeat
from typing import Generic, TypeVar

from reach_ci.logs.parsing.codes import SUPERUSER
from reach_ci.logs.parsing.levels import ALARM_WORDS, LEVEL_WORDS

T = TypeVar("T")

# E and F stay, because alone they are levels.
_DELETED = b"0123456789abcdefABCD"
_SEPARATORS = b'=,;:()[]{}<>|"\r'
_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))
_PUNCTUATION = string.punctuation.encode()

_BYTES_FOR_EACH_TABLE = 12_000_000
_ENTRY_BYTES = 100
_MOST_TOKENS = 100_000
_SIGHTINGS = 4
_LONGEST_WITH_A_SIGNATURE = 16_384
_KEYS_KEPT_AT_ONCE = 20_000
_ONE_KEY_IN = 31


def key_of(data: bytes) -> bytes:
    return data.translate(_TO_SPACES, _DELETED)


def _forms(words: Iterable[str]) -> set[bytes]:
    return set(key_of(" ".join(words).encode(errors="replace")).split())


_NEVER_NAMES = _forms(
    spelt for word in (*ALARM_WORDS, *LEVEL_WORDS, SUPERUSER) for spelt in (word, word.upper(), word.title())
)


class Shortcuts(Generic[T]):
    """Each table is emptied when it is full, and what is still in use soon comes back."""

    def __init__(self) -> None:
        self.by_key: dict[bytes, T] = {}
        self._by_signature: dict[tuple[int | None, ...], T] = {}
        self._on_trial: dict[tuple[int | None, ...], tuple[T, int]] = {}
        self._tokens: dict[bytes, int] = {}
        self._numbers = count()
        self._next_kept = self._key_bytes = self._signature_bytes = 0
        self._forget_signatures()

    def find(self, key: bytes) -> T | None:
        found = self.by_key.get(key)
        return found or (self.find_all([key])[0] if self._by_signature else None)

    def find_all(self, keys: list[bytes]) -> list[T | None]:
        """For keys that are not in `by_key`."""
        if not self._by_signature:
            return [None] * len(keys)
        signatures = map(tuple, map(map, repeat(self._tokens.get), map(bytes.split, keys)))
        if any(found := list(map(self._by_signature.get, signatures))):
            self._keep_some(keys, found)
        return found

    def _keep_some(self, keys: list[bytes], values: list[T | None]) -> None:
        """Where names vary, most keys never come again. One that is frequent is soon kept all the same."""
        step = 1 if len(self.by_key) < _KEYS_KEPT_AT_ONCE else _ONE_KEY_IN
        start, self._next_kept = self._next_kept % step, self._next_kept - len(keys)
        for key, value in zip(keys[start::step], values[start::step], strict=True):
            if value and key not in self.by_key:
                self.keep_key(key, value)

    def keep_key(self, key: bytes, value: T) -> None:
        self._key_bytes += len(key) + _ENTRY_BYTES
        if self._key_bytes > _BYTES_FOR_EACH_TABLE:
            self.by_key.clear()
            self._key_bytes = 0
        self.by_key[key] = value

    def keep(self, key: bytes, value: T, telling_words: list[str]) -> None:
        """`telling_words` are those of the line that decided the value."""
        self.keep_key(key, value)
        if len(key) > _LONGEST_WITH_A_SIGNATURE or not (forms := telling_words and _forms(telling_words)):
            return
        tokens = key.split()
        self._signature_bytes += 8 * len(tokens) + 2 * _ENTRY_BYTES
        if self._signature_bytes > _BYTES_FOR_EACH_TABLE or len(self._tokens) > _MOST_TOKENS:
            self._forget_signatures()
        self._know(forms.intersection(tokens))
        for form in forms.difference(tokens):
            # The o of `-o` is in many a path too, and knowing those would give each line a signature of its own.
            holders = [token for token in tokens if form in token]
            self._know([token for token in holders if token.strip(_PUNCTUATION) == form] or holders)
        signature = tuple(map(self._tokens.get, tokens))
        # A blank takes any word, even one that makes another message, so it must first be seen to vary.
        earlier, sightings = self._on_trial.get(signature, (value, 0))
        self._on_trial[signature] = value, sightings + 1 if earlier is value else 1
        if self._on_trial[signature][1] >= _SIGHTINGS:
            self._by_signature[signature] = value

    def take_for_names(self, words: Iterable[str], still_telling: Iterable[str]) -> None:
        """These told clusters apart until those were merged, and would still give each line a signature of its own."""
        for token in _forms(words).difference(_forms(still_telling), _NEVER_NAMES):
            self._tokens.pop(token, None)

    def _know(self, tokens: Iterable[bytes]) -> None:
        for token in filterfalse(self._tokens.__contains__, tokens):
            self._tokens[token] = next(self._numbers)
            self._signature_bytes += len(token)

    def _forget_signatures(self) -> None:
        self._by_signature.clear()
        self._on_trial.clear()
        self._tokens.clear()
        self._signature_bytes = 0
        self._know(_NEVER_NAMES)
