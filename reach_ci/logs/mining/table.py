"""The templates that are known, and how a new line joins one, widens several into one, or starts its own."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from reach_ci.core.records import fingerprint
from reach_ci.logs.mining.likeness import (
    SLOTS,
    Words,
    differences_of,
    differs_by_a_name,
    fits,
    outline_of,
    widened,
    with_a_name_as_a_value,
)
from reach_ci.logs.mining.wildcards import readable

_LONGEST_TEXT = 300
_LONGEST_POSTING = 200
_NEIGHBOURS = 40


class Template:
    """`ids` are those that earlier runs gave to it and to what it took in, oldest first.

    `is_variation` means that it is an earlier run's template with another name in it, too few yet to merge them.
    """

    __slots__ = ("_successor", "ids", "is_variation", "text", "words")

    def __init__(self, words: Words, text: str, ids: Iterable[str] = ()) -> None:
        self.words = words
        self.text = text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]} …"
        self.ids = list(ids)
        self.is_variation = False
        self._successor: Template | None = None

    @property
    def current(self) -> "Template":
        """What this has become."""
        template = self
        while template._successor:
            template = template._successor
        return template

    @property
    def natural_id(self) -> str:
        """The same on every machine."""
        return fingerprint(*outline_of(self.words))[:8]

    @property
    def id(self) -> str:
        return self.ids[0] if self.ids else self.natural_id

    def join(self, other: "Template") -> None:
        mine, theirs = self.current, other.current
        if mine is not theirs:
            theirs.ids += [each for each in mine.ids if each not in theirs.ids]
            mine._successor = theirs


class _Index:
    """Templates by each of their words and its place."""

    def __init__(self) -> None:
        self._postings: dict[tuple[int, int, str], dict[Template, None]] = {}
        self._lengths: set[int] = set()

    def add(self, template: Template) -> None:
        self._lengths.add(len(template.words))
        for key in _posting_keys(template.words):
            self._postings.setdefault(key, {})[template] = None

    def remove(self, template: Template) -> None:
        for key in _posting_keys(template.words):
            del self._postings[key][template]
            if not self._postings[key]:
                del self._postings[key]

    def neighbours(self, words: Words) -> list[Template]:
        """Those of the same length that have the most words in the same places."""
        if len(words) not in self._lengths:
            return []
        postings = filter(None, map(self._postings.get, _posting_keys(words)))
        shared = Counter(chain.from_iterable([islice(reversed(each), _LONGEST_POSTING) for each in postings]))
        return sorted(shared, key=shared.__getitem__, reverse=True)[:_NEIGHBOURS]


def _posting_keys(words: Words) -> list[tuple[int, int, str]]:
    return [(len(words), position, word) for position, word in enumerate(words) if word not in SLOTS]


class TemplateTable:
    def __init__(self) -> None:
        self._by_words: dict[Words, Template] = {}
        self._by_outline: dict[Words, Template] = {}
        self._all = _Index()
        self._with_slots = _Index()  # Only these can fit other words than their own.

    def __len__(self) -> int:
        return len(self._by_words)

    def __iter__(self) -> Iterator[Template]:
        return iter(self._by_words.values())

    def find(self, words: Words) -> Template | None:
        if found := self._by_words.get(words) or self._by_outline.get(outline_of(words)):
            return found
        for template in self._with_slots.neighbours(words):
            if fits(words, template.words):
                return template
        return next(filter(None, map(self._by_outline.get, with_a_name_as_a_value(words))), None)

    def learn(self, words: Words, masked: str) -> Template:
        """Add words that `find` did not know."""
        neighbours = {each: differences_of(words, each.words) for each in self._all.neighbours(words)}
        for positions in sorted(dict.fromkeys(neighbours.values()), key=len)[:6]:
            if 3 * len(positions) > 2 * len(words):  # Too little is in common for `widened`, here and further on.
                break
            members = [each for each, differences in neighbours.items() if differences <= positions]
            if wider := widened(words, [each.words for each in members], positions):
                for member in members:
                    self._remove(member)
                template = self.add(Template(wider, readable(masked, positions)))
                for member in sorted(members, key=lambda member: not member.current.ids):
                    member.join(template)
                self._take_in_fitting(template)
                return template
        template = Template(words, readable(masked))
        template.is_variation = any(
            each.current.ids and differs_by_a_name(words, each.words, differences)
            for each, differences in neighbours.items()
        )
        return self.add(template)

    def add(self, template: Template) -> Template:
        if twin := self._by_words.get(template.words):
            template.join(twin)
            return twin
        self._by_words[template.words] = template
        template.join(self._by_outline.setdefault(outline_of(template.words), template))
        for index in self._indexes(template):
            index.add(template)
        return template

    def _take_in_fitting(self, template: Template) -> None:
        for other in self._all.neighbours(template.words):
            if other is not template and fits(other.words, template.words):
                self._remove(other)
                other.join(template)

    def _remove(self, template: Template) -> None:
        del self._by_words[template.words]
        if self._by_outline.get(outline := outline_of(template.words)) is template:
            del self._by_outline[outline]
        for index in self._indexes(template):
            index.remove(template)

    def _indexes(self, template: Template) -> list[_Index]:
        return [self._all, self._with_slots] if any(slot in template.words for slot in SLOTS) else [self._all]
