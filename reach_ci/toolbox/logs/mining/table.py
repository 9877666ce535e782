"""The templates that are known, and how a new line joins one, widens several into one, or starts its own."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby, islice

from reach_ci.core.records import fingerprint
from reach_ci.toolbox.logs.mining.masking import VALUE, readable
from reach_ci.toolbox.logs.mining.vocabulary import is_name
from reach_ci.toolbox.logs.parsing.levels import ALARM_WORDS, EXCEPTION_NAME

Words = tuple[str, ...]

# A position where many different words were seen. Unlike a VALUE, it takes any word.
OPEN = "<?>"
SLOTS = (VALUE, OPEN)

_LONGEST_TEXT = 300
_LONGEST_POSTING = 200
_NEIGHBOURS = 40
_NAMES_TO_OPEN = 3
_WORDS_TO_OPEN = 12
_BEFORE_A_NAME = frozenset({"for", "from", "by", "as", "user", "host"})
_EXCEPTION = re.compile(EXCEPTION_NAME)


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
        return fingerprint(*_outline(self.words))[:8]

    @property
    def id(self) -> str:
        return self.ids[0] if self.ids else self.natural_id

    def join(self, other: "Template") -> None:
        mine, theirs = self.current, other.current
        if mine is not theirs:
            theirs.ids += [each for each in mine.ids if each not in theirs.ids]
            mine._successor = theirs


class TemplateTable:
    def __init__(self) -> None:
        self._by_words: dict[Words, Template] = {}
        self._by_outline: dict[Words, Template] = {}
        self._postings: dict[tuple[int, int, str], dict[Template, None]] = {}

    def __len__(self) -> int:
        return len(self._by_words)

    def __iter__(self) -> Iterator[Template]:
        return iter(self._by_words.values())

    def find(self, words: Words) -> Template | None:
        if found := self._by_words.get(words) or self._by_outline.get(_outline(words)):
            return found
        for template in self._neighbours(words):
            if _fits(words, template.words):
                return template
        return next(filter(None, map(self._by_outline.get, _with_a_name_as_a_value(words))), None)

    def learn(self, words: Words, masked: str) -> Template:
        """Add words that `find` did not know."""
        neighbours = {each: _differences(words, each.words) for each in self._neighbours(words)}
        for positions in sorted(dict.fromkeys(neighbours.values()), key=len)[:6]:
            members = [each for each, differences in neighbours.items() if differences <= positions]
            if wider := _widened(words, [each.words for each in members], positions):
                for member in members:
                    self._remove(member)
                template = self.add(Template(wider, readable(masked, positions)))
                for member in sorted(members, key=lambda member: not member.current.ids):
                    member.join(template)
                self._take_in_fitting(template)
                return template
        template = Template(words, readable(masked))
        template.is_variation = any(
            each.current.ids and _differs_by_a_name(words, each.words, differences)
            for each, differences in neighbours.items()
        )
        return self.add(template)

    def add(self, template: Template) -> Template:
        if twin := self._by_words.get(template.words):
            template.join(twin)
            return twin
        self._by_words[template.words] = template
        template.join(self._by_outline.setdefault(_outline(template.words), template))
        for key in _posting_keys(template.words):
            self._postings.setdefault(key, {})[template] = None
        return template

    def _take_in_fitting(self, template: Template) -> None:
        for other in self._neighbours(template.words):
            if other is not template and _fits(other.words, template.words):
                self._remove(other)
                other.join(template)

    def _remove(self, template: Template) -> None:
        del self._by_words[template.words]
        if self._by_outline.get(outline := _outline(template.words)) is template:
            del self._by_outline[outline]
        for key in _posting_keys(template.words):
            del self._postings[key][template]
            if not self._postings[key]:
                del self._postings[key]

    def _neighbours(self, words: Words) -> list[Template]:
        """Those of the same length that have the most words in the same places."""
        shared: Counter[Template] = Counter()
        for key in _posting_keys(words):
            if posting := self._postings.get(key):
                shared.update(islice(reversed(posting), _LONGEST_POSTING))
        return sorted(shared, key=shared.__getitem__, reverse=True)[:_NEIGHBOURS]


def _posting_keys(words: Words) -> list[tuple[int, int, str]]:
    return [(len(words), position, word) for position, word in enumerate(words) if word not in SLOTS]


def _outline(words: Words) -> Words:
    """Slots in a row count as one, and one at the start, where a header may have ended, not at all."""
    outline: list[str] = []
    for is_slot, run in groupby(words, SLOTS.__contains__):
        outline += [VALUE] * bool(outline) if is_slot else run
    return tuple(outline)


def _with_a_name_as_a_value(words: Words) -> Iterator[Words]:
    """Next to a value, a name changes the number of words: `alice <*>` has two, and `bob2 <*>` has one."""
    for position, word in enumerate(words if len(words) > 3 else ()):
        if word != VALUE and VALUE in words[max(0, position - 1) : position + 2] and is_name(word):
            yield _outline((*words[:position], VALUE, *words[position + 1 :]))


def _differences(words: Words, others: Words) -> frozenset[int]:
    return frozenset([position for position, word in enumerate(words) if word != others[position]])


def _differs_by_a_name(words: Words, others: Words, differences: frozenset[int]) -> bool:
    is_close = len(differences) == 1 and _constants(words) > 2
    return is_close and all(is_name(words[position]) and is_name(others[position]) for position in differences)


def _constants(words: Words) -> int:
    return len(words) - words.count(VALUE) - words.count(OPEN)


def _is_cued(words: Words, position: int) -> bool:
    return position > 0 and words[position - 1].lower() in _BEFORE_A_NAME


def _may_be_a_value(word: str, constants: int, *, is_cued: bool) -> bool:
    """The more ordinary the word, the more else must agree."""
    if word in SLOTS:
        return True
    if word.lower() in ALARM_WORDS:
        return False
    return constants > 1 if is_cued or is_name(word) else constants > 3 and word.islower()


def _fits(words: Words, pattern: Words) -> bool:
    for position, (word, wanted) in enumerate(zip(words, pattern, strict=True)):
        if word == wanted:
            continue
        if wanted not in SLOTS or _EXCEPTION.search(word):
            return False
        if wanted == OPEN:
            continue
        if word == OPEN or not _may_be_a_value(word, _constants(pattern), is_cued=_is_cued(pattern, position)):
            return False
    return True


def _widened(words: Words, others: list[Words], positions: frozenset[int]) -> Words | None:
    """The words with a slot at each of the positions, if what was seen in each shows that it varies."""
    wider = [OPEN if position in positions else word for position, word in enumerate(words)]
    constants = _constants(tuple(wider))
    if not constants or 2 * constants < len(positions):
        return None
    # The less there is in common, the more it takes to believe that these are one message.
    doubt = 1 if constants >= 2 * len(positions) else 2 if constants > 1 else 4
    for position in positions:
        seen = {words[position], *(other[position] for other in others)}
        plain = seen.difference(SLOTS)
        if any(map(_EXCEPTION.search, plain)):
            return None
        names = sum(map(is_name, plain))
        is_cued = _is_cued(words, position)
        if OPEN in seen and ALARM_WORDS.isdisjoint(map(str.lower, plain)) and (doubt == 1 or names == len(plain)):
            continue
        if (
            names >= (2 if is_cued and names == len(plain) else _NAMES_TO_OPEN) * doubt
            or len(plain) >= _WORDS_TO_OPEN * doubt
        ):
            continue
        if VALUE not in seen or not all(_may_be_a_value(word, constants, is_cued=is_cued) for word in plain):
            return None
        wider[position] = VALUE
    return tuple(wider)
