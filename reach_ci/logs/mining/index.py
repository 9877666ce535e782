"""Find, among thousands of rows of words, the few that are like a new one."""

from collections import Counter
from typing import Generic, Protocol, TypeVar

from reach_ci.logs.mining.likeness import SLOTS, Words, constants_in, fits

_LONGEST_POSTING = 200
_NEIGHBOURS = 40


class _Worded(Protocol):
    words: Words


T = TypeVar("T", bound=_Worded)


class _Postings(Generic[T]):
    """Rows by their length, a place in them, and the word there."""

    def __init__(self) -> None:
        self._by_length: dict[int, list[dict[str, list[T]]]] = {}

    def of_constants(self, words: Words) -> list[list[T]]:
        places = self._by_length.get(len(words)) or self._by_length.setdefault(len(words), [{} for _ in words])
        return [place.setdefault(word, []) for place, word in zip(places, words, strict=True) if word not in SLOTS]

    def under_any_of(self, words: Words) -> list[T]:
        """The latest first."""
        rows: list[T] = []
        for posting in filter(None, map(dict.get, self._by_length.get(len(words), ()), words)):
            rows += posting[:-_LONGEST_POSTING:-1]
        return rows


class WordIndex(Generic[T]):
    def __init__(self) -> None:
        self._under_each_word: _Postings[T] = _Postings()
        # Only a row with slots fits other words than its own. Those have all its constants, so its rarest will do.
        self._under_one_word: _Postings[T] = _Postings()
        self._posting_of: dict[T, list[T]] = {}

    def add(self, row: T) -> None:
        postings = self._under_each_word.of_constants(row.words)
        for posting in postings:
            posting.append(row)
        if 0 < len(postings) < len(row.words):
            sizes = list(map(len, postings))
            self._posting_of[row] = self._under_one_word.of_constants(row.words)[sizes.index(min(sizes))]
            self._posting_of[row].append(row)

    def remove(self, row: T) -> None:
        for posting in self._under_each_word.of_constants(row.words):
            posting.remove(row)
        if row in self._posting_of:
            self._posting_of.pop(row).remove(row)

    def fitted_by(self, words: Words) -> T | None:
        """Of several, the one that says most."""
        rows = self._under_one_word.under_any_of(words)
        fitted = rows and [row for row in rows if fits(words, row.words)]
        return max(fitted, key=lambda row: constants_in(row.words)) if fitted else None

    def neighbours(self, words: Words) -> list[T]:
        """Those of the same length that have the most words in the same places, and may agree in a third of all."""
        rows = self._under_each_word.under_any_of(words)
        fewest = constants_in(words) - 2 * len(words) // 3
        if len(rows) - len(set(rows)) + 1 < fewest:
            return []
        shared = Counter(rows)
        near = [row for row, count in shared.items() if count >= fewest]
        return sorted(near, key=shared.__getitem__, reverse=True)[:_NEIGHBOURS]
