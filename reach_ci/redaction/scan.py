"""A text that is being searched, and what is found in it."""

import re
import string
from collections.abc import Iterable
from typing import Literal, NamedTuple

# A `word` is a plain one, as in `password=horse`. In source code that names a variable, and its kind is `variable`.
Kind = Literal["token", "private-key", "url", "env", "assignment", "argument", "encoded", "file", "word", "variable"]

NAME_CHARACTERS = string.ascii_letters + string.digits + "_-"
SHORTEST_TOKEN = 20
_SPACE_BETWEEN_TOKENS = bytes(byte if chr(byte) in NAME_CHARACTERS + ".+/=" else 32 for byte in range(256))
_SPACE_BETWEEN_WORDS = bytes.maketrans(b".+/=", b"    ")


class Credential(NamedTuple):
    """All from `start` to `end` is masked, and `value` is the secret in it. One that `is_doubtful` is not reported."""

    start: int
    end: int
    kind: Kind
    name: str
    value: str
    is_doubtful: bool = False


class Scan:
    """The text's distinct words tell quickly what is worth a search. `words` has all, in lower case.

    `long_words` are long enough for a token and are no hash, and `mixed_words` are those of them in both cases.
    """

    __slots__ = ("is_env_file", "long_words", "lower", "mixed_words", "text", "words")

    def __init__(self, text: str, *, is_env_file: bool = False) -> None:
        # str.lower() can change the length, which would shift every offset.
        plain = text.encode("ascii", "replace")
        distinct = set(plain.translate(_SPACE_BETWEEN_TOKENS).split())
        long_words = [word for word in distinct if len(word) >= SHORTEST_TOKEN and word.strip(b"0123456789abcdef")]
        self.text = text
        self.is_env_file = is_env_file
        self.lower = plain.lower().decode()
        self.long_words = b" ".join(long_words).decode()
        self.mixed_words = b" ".join([word for word in long_words if not (word.islower() or word.isupper())]).decode()
        self.words = b" ".join(distinct).translate(_SPACE_BETWEEN_WORDS).lower().decode()

    def found(self, span: tuple[int, int], kind: Kind, name: str, *, is_doubtful: bool = False) -> Credential:
        return Credential(*span, kind, name, self.text[span[0] : span[1]], is_doubtful)

    def before(self, at: int, most: int = 80) -> str:
        """What leads up to this place on its line."""
        return self.text[max(0, at - most) : at].rpartition("\n")[2]

    def line_end(self, at: int, most: int) -> int:
        end = self.text.find("\n", at, at + most)
        return min(at + most, len(self.text)) if end < 0 else end


def matches(text: str, literal: str, rest: str) -> Iterable[re.Match[str]]:
    return re.finditer(re.escape(literal) + rest, text) if literal in text else ()


def last_group(match: re.Match[str]) -> tuple[int, int]:
    return match.span(match.lastindex or 0)
