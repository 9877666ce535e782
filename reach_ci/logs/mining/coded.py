"""Shapes of line whose kind depends on digits, which their key lacks."""

import re
from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from reach_ci.logs.mining.bulk import places_among
from reach_ci.logs.mining.classifier import EventKind
from reach_ci.logs.parsing.plain_text import printable

_MOST_FINDERS_IN_BULK = 3


class Coded:
    """`kinds` go by what the groups of `finder` find."""

    __slots__ = ("finder", "kinds")

    def __init__(self, finder: re.Pattern[bytes]) -> None:
        self.finder = finder
        self.kinds: dict[object, EventKind] = {}

    def code_in(self, line: bytes) -> object:
        # A program that colours its output colours the status first of all.
        match = self.finder.search(line) or (b"[" in line and self.finder.search(printable(line).encode())) or None
        return match and (match[1] if self.finder.groups == 1 else match.groups())


def by_finder(shapes: list[Any]) -> list[tuple[re.Pattern[bytes], Sequence[int]]]:
    """The places of the shapes that share each finder, unless there are so many that sorting them out is no gain."""
    distinct, alike = set(shapes), defaultdict[re.Pattern[bytes], set[Coded]](set)
    for shape in distinct:
        if type(shape) is Coded:
            alike[shape.finder].add(shape)
    if len(alike) > _MOST_FINDERS_IN_BULK:
        return []
    return [(finder, places_among(wanted, distinct, shapes)) for finder, wanted in alike.items()]


def kinds_by_code(finder: re.Pattern[bytes], text: bytes, shapes: list[Any]) -> list[Any]:
    """`text` has a line for each shape. A shape stays if one search of all the lines cannot tell its kind."""
    # A match uses up its line, so with as many as there are lines, each line has its own.
    codes = re.findall(b"(?m)(?:%b).*" % finder.pattern, text)
    if len(codes) != len(shapes):
        return shapes
    return list(map(dict.get, map(attrgetter("kinds"), shapes), codes, shapes))
