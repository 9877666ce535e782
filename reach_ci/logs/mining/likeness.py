"""When two rows of words are one message."""

import re
from collections.abc import Iterator
from itertools import compress, count
from operator import ne

from reach_ci.logs.mining.vocabulary import is_name
from reach_ci.logs.mining.wildcards import VALUE
from reach_ci.logs.parsing.levels import ALARM_WORDS, EXCEPTION_NAME

Words = tuple[str, ...]

# A position where many different words were seen. Unlike a VALUE, it takes any word.
OPEN = "<?>"
SLOTS = (VALUE, OPEN)

_NAMES_TO_OPEN = 3
_WORDS_TO_OPEN = 12
_BEFORE_A_NAME = frozenset({"for", "from", "by", "as", "user", "host"})
_EXCEPTION = re.compile(EXCEPTION_NAME)


def outline_of(words: Words) -> Words:
    """Slots in a row count as one, and one at the start, where a header may have ended, not at all."""
    if VALUE not in words and OPEN not in words:
        return words
    outline: list[str] = []
    for word in words:
        if word not in SLOTS:
            outline.append(word)
        elif outline and outline[-1] != VALUE:
            outline.append(VALUE)
    return tuple(outline)


def with_a_name_as_a_value(words: Words) -> Iterator[Words]:
    """Next to a value, a name changes the number of words: `alice <*>` has two, and `bob2 <*>` has one."""
    for position, word in enumerate(words if len(words) > 3 and VALUE in words else ()):
        if word != VALUE and VALUE in words[max(0, position - 1) : position + 2] and is_name(word):
            yield outline_of((*words[:position], VALUE, *words[position + 1 :]))


def differences_of(words: Words, others: Words) -> frozenset[int]:
    return frozenset(compress(count(), map(ne, words, others)))


def differs_by_a_name(words: Words, others: Words, differences: frozenset[int]) -> bool:
    is_close = len(differences) == 1 and constants_in(words) > 2
    return is_close and all(is_name(words[position]) and is_name(others[position]) for position in differences)


def constants_in(words: Words) -> int:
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


def fits(words: Words, pattern: Words) -> bool:
    for position, (word, wanted) in enumerate(zip(words, pattern, strict=True)):
        if word == wanted:
            continue
        if wanted not in SLOTS or _EXCEPTION.search(word):
            return False
        if wanted == OPEN:
            continue
        if word == OPEN or not _may_be_a_value(word, constants_in(pattern), is_cued=_is_cued(pattern, position)):
            return False
    return True


def widened(words: Words, others: list[Words], positions: frozenset[int]) -> Words | None:
    """The words with a slot at each of the positions, if what was seen in each shows that it varies."""
    wider = [OPEN if position in positions else word for position, word in enumerate(words)]
    constants = constants_in(tuple(wider))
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
