"""The clusters that are known, and how a new line joins one, widens several into one, or starts its own."""

from collections.abc import Iterable, Iterator
from itertools import chain

from reach_ci.core.records import fingerprint
from reach_ci.logs.mining.index import WordIndex
from reach_ci.logs.mining.likeness import (
    Words,
    differences_of,
    differs_by_a_name,
    fits,
    outline_of,
    widened,
    with_a_name_as_a_value,
)
from reach_ci.logs.mining.wildcards import VALUE, readable

_LONGEST_TEXT = 300


class Cluster:
    """`ids` are those that earlier runs gave to it and to what it took in, oldest first.

    `is_variation` means that it is an earlier run's cluster with another name in it, too few yet to merge them.
    """

    __slots__ = ("_successor", "ids", "is_variation", "text", "words")

    def __init__(self, words: Words, text: str, ids: Iterable[str] = ()) -> None:
        self.words = words
        self.text = text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]} …"
        self.ids = list(ids)
        self.is_variation = False
        self._successor: Cluster | None = None

    @property
    def current(self) -> "Cluster":
        """What this has become."""
        cluster = self
        while cluster._successor:
            cluster = cluster._successor
        return cluster

    @property
    def natural_id(self) -> str:
        """The same on every machine."""
        return fingerprint(*outline_of(self.words))[:8]

    @property
    def id(self) -> str:
        return self.ids[0] if self.ids else self.natural_id

    def join(self, other: "Cluster") -> None:
        mine, theirs = self.current, other.current
        if mine is not theirs:
            theirs.ids += [each for each in mine.ids if each not in theirs.ids]
            mine._successor = theirs


class ClusterTable:
    def __init__(self) -> None:
        self.replaced_words: set[str] = set()  # Those of the clusters that were taken into wider ones.
        self._by_words: dict[Words, Cluster] = {}
        self._by_outline: dict[Words, Cluster] = {}
        self._index: WordIndex[Cluster] = WordIndex()

    def __len__(self) -> int:
        return len(self._by_words)

    def __iter__(self) -> Iterator[Cluster]:
        return iter(self._by_words.values())

    def words(self) -> set[str]:
        return set(chain.from_iterable(self._by_words))

    def find(self, words: Words) -> Cluster | None:
        if found := self._by_words.get(words) or self._by_outline.get(outline_of(words)):
            return found
        if (found := self._index.fitted_by(words)) or VALUE not in words:
            return found
        return next(filter(None, map(self._by_outline.get, with_a_name_as_a_value(words))), None)

    def learn(self, words: Words, masked: str) -> Cluster:
        """Add words that `find` did not know."""
        neighbours = {each: differences_of(words, each.words) for each in self._index.neighbours(words)}
        for positions in sorted(dict.fromkeys(neighbours.values()), key=len)[:6]:
            if 3 * len(positions) > 2 * len(words):  # Too little is in common for `widened`, here and further on.
                break
            members = [each for each, differences in neighbours.items() if differences <= positions]
            if wider := widened(words, [each.words for each in members], positions):
                for member in members:
                    self._remove(member)
                cluster = self.add(Cluster(wider, readable(masked, positions)))
                for member in sorted(members, key=lambda member: not member.current.ids):
                    member.join(cluster)
                self._take_in_fitting(cluster)
                return cluster
        cluster = Cluster(words, readable(masked))
        cluster.is_variation = bool(neighbours) and any(
            each.current.ids and differs_by_a_name(words, each.words, differences)
            for each, differences in neighbours.items()
        )
        return self.add(cluster)

    def add(self, cluster: Cluster) -> Cluster:
        if twin := self._by_words.get(cluster.words):
            cluster.join(twin)
            return twin
        self._by_words[cluster.words] = cluster
        cluster.join(self._by_outline.setdefault(outline_of(cluster.words), cluster))
        self._index.add(cluster)
        return cluster

    def _take_in_fitting(self, cluster: Cluster) -> None:
        for other in self._index.neighbours(cluster.words):
            if other is not cluster and fits(other.words, cluster.words):
                self._remove(other)
                other.join(cluster)

    def _remove(self, cluster: Cluster) -> None:
        del self._by_words[cluster.words]
        self.replaced_words.update(cluster.words)
        if self._by_outline.get(outline := outline_of(cluster.words)) is cluster:
            del self._by_outline[outline]
        self._index.remove(cluster)
