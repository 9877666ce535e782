"""A growing set of texts, and where they stand in another. The time does not grow with their number."""

import threading
from collections.abc import Iterable, Iterator
from itertools import compress, count

SHORTEST = 3

# Up to here, one search in C for each is quicker than one walk over the text in Python.
_FEW = 200
# The walk copies a candidate at each place where its start fits, which a long one would make slow.
_LONGEST_INDEXED = 256


class KnownSecrets:
    """It only grows, so readers need no lock."""

    def __init__(self) -> None:
        self._all: set[str] = set()
        self._searched: list[str] = []
        self._lengths_by_start: dict[tuple[str, ...], frozenset[int]] = {}
        self._lock = threading.Lock()

    def __contains__(self, text: str) -> bool:
        return text in self._all

    def add(self, secrets: Iterable[str]) -> None:
        with self._lock:
            for secret in set(secrets) - self._all:
                if len(self._searched) < _FEW or not SHORTEST <= len(secret) <= _LONGEST_INDEXED:
                    self._searched.append(secret)
                else:
                    start = tuple(secret[:SHORTEST])
                    self._lengths_by_start[start] = self._lengths_by_start.get(start, frozenset()) | {len(secret)}
                self._all.add(secret)

    def places(self, text: str) -> Iterator[tuple[int, int]]:
        for secret in filter(text.__contains__, self._searched):
            at = text.find(secret)
            while at >= 0:
                yield at, at + len(secret)
                # A short one counts only as a whole word, and the first of two that overlap may not be one.
                at = text.find(secret, at + (len(secret) if len(secret) > _LONGEST_INDEXED else 1))
        if lengths := self._lengths_by_start:
            starts = zip(text, text[1:], text[2:], strict=False)
            for at in compress(count(), map(lengths.__contains__, starts)):
                for length in lengths[tuple(text[at : at + SHORTEST])]:
                    if at + length <= len(text) and text[at : at + length] in self._all:
                        yield at, at + length
