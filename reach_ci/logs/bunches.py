"""When the errors of a run came, dating as few of their lines as will do."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import compress, count
from typing import Any, NamedTuple

from reach_ci.logs.mining.classifier import LONGEST_LINE, EventKind
from reach_ci.logs.parsing.timestamps import time_of
from reach_ci.logs.timeline import BYTES_WITH_THE_TIME, LONG_STRETCH

_FEWEST_TO_LOOK_EVEN = 8
_VERY_LONG_STRETCH = 8 * LONG_STRETCH
_STEADY_STRETCHES = 3
_MOST_BYTES = 8_000_000
_BUNCH_BYTES = 200


class Bunch(NamedTuple):
    """Errors of one kind, evenly spread from `first` to `last` in steady time. `line` is the first, raw, at `place`."""

    first: float
    last: float
    errors: int
    place: int
    line: bytes


class Stretch(NamedTuple):
    """`place` counts the lines before it. With no `period`, lines are placed by their number until `settle`."""

    lines: list[bytes]
    kinds: list[EventKind | None]
    place: int
    period: tuple[float, float] | None
    shift: float


class Bunches:
    """By log and by kind, in order."""

    def __init__(self, now: float) -> None:
        self.by_log: dict[str, dict[EventKind, list[Bunch]]] = defaultdict(lambda: defaultdict(list))
        self._now = now
        self._bytes = 0
        self._steady: dict[EventKind, tuple[float, int]] = {}

    def take(self, log: str, stretch: Stretch, errors: Mapping[EventKind, int]) -> None:
        lines, kinds, place, period, shift = stretch
        start, end = period or (place, place + len(lines))
        step, is_long = (end - start) / len(lines), len(lines) >= LONG_STRETCH

        def by_position(at: int) -> float:
            return start + at * step + shift

        def by_its_time(at: int) -> float:
            moment = time_of(lines[at][:BYTES_WITH_THE_TIME], self._now)
            return min(max(moment, start), end) + shift if moment else by_position(at)

        def keep(kind: EventKind, first: float, last: float, number: int, at: int) -> None:
            line = lines[at][: LONGEST_LINE + 1]
            self.by_log[log][kind].append(Bunch(first, last, number, place + at, line))
            self._bytes += len(line) + _BUNCH_BYTES

        positions: dict[Any, list[int]] = {}
        for kind, number in errors.items():
            if is_long and self._is_steady(kind, number, start + shift, end + shift):
                at = kinds.index(kind)
                keep(kind, by_position(at), end + shift if number > 1 else by_position(at), number, at)
            else:
                positions[kind] = []
        for at in compress(count(), map(positions.__contains__, kinds)) if positions else ():
            positions[kinds[at]].append(at)
        for kind, found in positions.items():
            are_few = len(found) < _FEWEST_TO_LOOK_EVEN and len(lines) >= _VERY_LONG_STRETCH
            is_rough = not period or are_few or (is_long and end - start < 60)
            date = by_position if is_rough else by_its_time
            for piece in _pieces(found, date, is_timed=bool(period), may_look_even=is_long or not period):
                keep(kind, *piece)
        if self._bytes > _MOST_BYTES:
            self._thin_out()

    def _is_steady(self, kind: EventKind, errors: int, start: float, end: float) -> bool:
        """Whether it has come at one rate, as far as chance allows, for several stretches on end."""
        since, before = self._steady.get(kind, (start, 0))
        expected = before * (end - start) / max(start - since, 1)
        is_alike = before and abs(errors - expected) <= 3 * math.sqrt(expected) + 1
        self._steady[kind] = (since, before + errors) if is_alike else (start, errors)
        return bool(is_alike and expected >= 1 and start - since >= _STEADY_STRETCHES * (end - start))

    def settle(self, log: str, lines: int, start: float, end: float) -> None:
        """Spread the log's first `lines`, which had no times, over a period."""
        step = (end - start) / max(lines, 1)
        for bunches in self.by_log[log].values():
            bunches[:] = [
                each._replace(first=start + each.first * step, last=start + each.last * step)
                if each.place < lines
                else each
                for each in bunches
            ]

    def _thin_out(self) -> None:
        """Each kind's closest neighbours are joined, which halves their number."""
        self._bytes = 0
        for bunches in (each for kinds in self.by_log.values() for each in kinds.values()):
            by_gap = sorted(range(1, len(bunches)), key=lambda at: abs(bunches[at].first - bunches[at - 1].last))
            joined = set(by_gap[: len(bunches) // 2])
            kept: list[Bunch] = []
            for at, bunch in enumerate(bunches):
                if at in joined:
                    kept[-1] = kept[-1]._replace(last=bunch.last, errors=kept[-1].errors + bunch.errors)
                else:
                    kept.append(bunch)
            bunches[:] = kept


def _pieces(
    positions: list[int], date: Callable[[int], float], *, is_timed: bool, may_look_even: bool
) -> Iterator[tuple[float, float, int, int]]:
    """Cut until each piece lies within a minute, or looks even."""
    first = date(positions[0])
    waiting = [(0, len(positions) - 1, first, date(positions[-1]) if positions[1:] else first)]
    while waiting:
        low, high, first, last = waiting.pop()
        if low < high and not (is_timed and first // 60 >= last // 60):
            # Off the centre, where the middle one of three bursts would be.
            cut = low + (high - low) * 2 // 5
            between = date(positions[cut]) if cut > low else first
            expected = first + (last - first) * (cut - low) / (high - low)
            is_even = high - low >= _FEWEST_TO_LOOK_EVEN and abs(between - expected) <= (last - first) / 8
            if not (may_look_even and is_even):
                following = date(positions[cut + 1]) if cut + 1 < high else last
                waiting += [(cut + 1, high, following, last), (low, cut, first, between)]
                continue
        yield first, max(first, last), high - low + 1, positions[low]


def in_periods(bunch: Bunch, seconds: float, origin: float = 0) -> Iterator[tuple[float, float, int]]:
    """The first and last time, and the count, of its part in each period of that length."""
    first, last, errors, _, _ = bunch
    if (first - origin) // seconds >= (last - origin) // seconds:
        yield first, last, errors
        return
    step, done = (last - first) / (errors - 1), 0
    while done < errors:
        start = first + done * step
        more = min(max(math.ceil((seconds - (start - origin) % seconds) / step), 1), errors - done)
        yield start, start + (more - 1) * step, more
        done += more
