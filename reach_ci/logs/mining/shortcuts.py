"""Know a line again without parsing it, which is a hundred times slower.

A line's *key* is the line without digits and hexadecimal letters, made for a whole block in one call. Where names
vary, keys do too; the *signature* is then the key's tokens, with a blank for each that no cluster has.
"""

from collections.abc import Iterable, Iterator
from itertools import cycle, repeat
from typing import Generic, TypeVar

from reach_ci.logs.parsing.codes import SUPERUSER
from reach_ci.logs.parsing.levels import ALARM_WORDS, LEVEL_WORDS

T = TypeVar("T")

# E and F stay, because alone they are levels.
_DELETED = b"0123456789abcdefABCD"
_SEPARATORS = b'=,;:()[]{}<>|"\r'
_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))

_BYTES_FOR_EACH_TABLE = 12_000_000
_ENTRY_BYTES = 100
_MOST_TOKENS = 100_000
_SIGHTINGS = 4
_LONGEST_WITH_A_SIGNATURE = 16_384
_KEYS_PASSED_OVER = 30


def key_of(data: bytes) -> bytes:
    return data.translate(_TO_SPACES, _DELETED)


class Shortcuts(Generic[T]):
    """Each table is emptied when it is full, and what is still in use soon comes back."""

    def __init__(self) -> None:
        self.by_key: dict[bytes, T] = {}
        self._by_signature: dict[tuple[int | None, ...], T] = {}
        self._on_trial: dict[tuple[int | None, ...], tuple[T, int]] = {}
        self._tokens: dict[bytes, int] = {}
        self._is_turn: Iterator[bool] = repeat(True)
        self._key_bytes = self._signature_bytes = 0
        self._forget_signatures()

    def find(self, key: bytes) -> T | None:
        found = self._by_signature.get(tuple(map(self._tokens.get, key.split())))
        # Where names vary, most keys never come again. One that is frequent is soon kept all the same.
        if found and next(self._is_turn):
            self.keep_key(key, found)
        return found

    def keep_key(self, key: bytes, value: T) -> None:
        self._key_bytes += len(key) + _ENTRY_BYTES
        if self._key_bytes > _BYTES_FOR_EACH_TABLE:
            self.by_key.clear()
            self._key_bytes = 0
            self._is_turn = cycle([True] + [False] * _KEYS_PASSED_OVER)
        self.by_key[key] = value

    def keep(self, key: bytes, value: T, telling_words: Iterable[str]) -> None:
        """`telling_words` are those of the line that decided the value."""
        self.keep_key(key, value)
        if len(key) > _LONGEST_WITH_A_SIGNATURE:
            return
        tokens = key.split()
        self._signature_bytes += 8 * len(tokens) + 2 * _ENTRY_BYTES
        if self._signature_bytes > _BYTES_FOR_EACH_TABLE or len(self._tokens) > _MOST_TOKENS:
            self._forget_signatures()
        forms = dict.fromkeys(key_of(" ".join(telling_words).encode(errors="replace")).split())
        if not forms:
            return
        self._know([form for form in forms if form in tokens])
        self._know([token for form in forms if form not in tokens for token in tokens if form in token])
        signature = tuple(map(self._tokens.get, tokens))
        # A blank takes any word, even one that makes another message, so it must first be seen to vary.
        earlier, sightings = self._on_trial.get(signature, (value, 0))
        self._on_trial[signature] = value, sightings + 1 if earlier is value else 1
        if self._on_trial[signature][1] >= _SIGHTINGS:
            self._by_signature[signature] = value

    def _know(self, tokens: Iterable[bytes]) -> None:
        for token in tokens:
            if token not in self._tokens:
                self._tokens[token] = len(self._tokens)
                self._signature_bytes += len(token)

    def _forget_signatures(self) -> None:
        self._by_signature.clear()
        self._on_trial.clear()
        self._tokens.clear()
        self._signature_bytes = 0
        # These must never pass for a name.
        words = " ".join([*ALARM_WORDS, *LEVEL_WORDS, SUPERUSER])
        self._know(key_of(f"{words} {words.upper()} {words.title()}".encode()).split())
