"""Count the events of one run: how many of each kind, when, and how fast."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import compress, count

from reach_ci.logs.bunches import Bunches, Stretch
from reach_ci.logs.memory import Memory, Usual
from reach_ci.logs.mining.classifier import LONGEST_LINE, EventKind
from reach_ci.logs.mining.grouper import Batch
from reach_ci.logs.parsing.levels import is_error
from reach_ci.logs.rates import Rate, believed
from reach_ci.logs.timeline import BYTES_WITH_THE_TIME, LONG_STRETCH, Timeline

# Reading each line's time would cost more than all else together, so stretches of lines are dated by their ends.
_STRETCHES = 200
_SHORTEST_STRETCH = 16
_LONGEST_STRETCH = 4096
_SLIGHT_RISE = 10
_SURGE_SECONDS = 120


class Tally:
    """The lines are raw. `surge_line` began its last steep rise, which had reached `surge` a minute at `surged`."""

    __slots__ = ("count", "first_line", "last_line", "rate", "source", "surge", "surge_line", "surged")

    def __init__(self, source: str, rate: Rate) -> None:
        self.source = source
        self.rate = rate
        self.count = 0
        self.first_line = self.last_line = self.surge_line = b""
        self.surge = self.surged = 0.0


class EventCounts:
    """`starts` has, by log, the steady time of its first line in this run."""

    def __init__(self, memory: Memory, now: float) -> None:
        self.now = now
        self.age = (memory.age or memory.time) + believed(now - memory.time) if memory.time else now
        self.tallies: dict[EventKind, Tally] = {}
        self.timelines: dict[str, Timeline] = {}
        self.starts: dict[str, float] = {}
        self.bunches = Bunches(now)
        self._errors: set[EventKind] = set()
        self._memory = memory
        self._usual = {known.ids[0]: known.usual for known in memory.clusters}
        self._carried_on: set[int] = set()

    @property
    def lines(self) -> int:
        return sum(timeline.lines for timeline in self.timelines.values())

    def usual(self, kind: EventKind) -> list[Usual]:
        return self._usual_of(kind, kind.label) or self.inherited(kind)

    def inherited(self, kind: EventKind) -> list[Usual]:
        """The rates from before origins were told apart. The first origin to come has them, however late it is."""
        found = [usual for usual in self._usual_of(kind, kind.level_and_code) if usual.any_origin_until]
        if not (found and kind.origin):
            return []
        labels = (label for name in kind.cluster.current.ids for label in self._usual.get(name, ()))
        is_first = not any(label.startswith(f"{kind.level_and_code} in ") for label in labels)
        return [usual for usual in found if is_first or self.age < usual.any_origin_until]

    def _usual_of(self, kind: EventKind, label: str) -> list[Usual]:
        found = (self._usual.get(name, {}).get(label) for name in kind.cluster.current.ids)
        return [usual for usual in found if usual]

    def take(self, source: str, batches: Iterable[Batch], expected_bytes: int = 0) -> None:
        timeline = self.timelines[source] = Timeline(self._memory.pulses.get(source), self._memory.time, self.now)
        undated: Counter[EventKind | None] = Counter()
        expected_lines = 0
        before = Batch.of([], [])
        for batch in batches:
            lines, kinds, _ = batch
            if lines and not timeline.lines:
                expected_lines = expected_bytes * len(lines) // sum(map(len, lines))
            place = timeline.lines
            timeline.lines += len(lines)
            size = _stretch_size(len(lines), max(timeline.lines, expected_lines // 2))
            for at in range(0, len(lines), size):
                part = batch if size >= len(lines) else Batch.of(lines[at : at + size], kinds[at : at + size])
                (stretch, its_kinds, counts), was_dated, shift = part, timeline.last, 0.0
                if period := timeline.date(stretch):
                    start, end = period
                    self._count(source, counts, end, end - start, dated=part)
                    # Where the clock is set back inside the stretch, its start is still on the old one.
                    shift = timeline.shift + (timeline.last or end) - end
                    if not was_dated:
                        self.starts[source] = start + shift
                        self.bunches.settle(source, place + at, start + shift, start + shift)
                else:
                    undated.update(counts)
                    self._count(source, dict.fromkeys(counts, 0), self.now, 0)
                if errors := {kind: counts[kind] for kind in self._errors.intersection(counts)}:
                    self.bunches.take(source, Stretch(stretch, its_kinds, place + at, period, shift), errors)
            self._note_first_lines(batch)
            self._note_last_lines(before, before.counts.keys() - batch.counts)
            before = batch
        self._note_last_lines(before, set(before.counts))
        if timeline.last is None:
            self.starts[source], end = timeline.date_by_our_clock()
            self.bunches.settle(source, timeline.lines, self.starts[source], end)
        # Lines with no time were written at some time since the last run.
        span = max(self.now - self._memory.time, 0) if self._memory.time else 0
        self._count(source, undated, self.now, span, is_even=True)

    def _count(
        self,
        source: str,
        counts: dict[EventKind | None, int],
        end: float,
        span: float,
        *,
        is_even: bool = False,
        dated: Batch | None = None,
    ) -> None:
        for kind, events in counts.items():
            if kind:
                tally = self.tallies.get(kind) or self._open(kind, source, end - span)
                tally.count += events
                if events:
                    tally.rate.add(events, end, span, is_even=is_even)
                if dated and (busiest := tally.rate.least[0]) > 2 * tally.surge + _SLIGHT_RISE:
                    if end - tally.surged > _SURGE_SECONDS:
                        tally.surge_line = dated.lines[dated.kinds.index(kind)][: LONGEST_LINE + 1]
                    tally.surge, tally.surged = busiest, end

    def _open(self, kind: EventKind, source: str, since: float) -> Tally:
        # Kinds that are merged later must not both carry on the same window.
        usual = next((each for each in self.usual(kind) if id(each) not in self._carried_on), None)
        self._carried_on.add(id(usual))
        if is_error(kind.level):
            self._errors.add(kind)
        tally = self.tallies[kind] = Tally(source, Rate(since, usual))
        return tally

    def _note_last_lines(self, batch: Batch, ended: set[EventKind | None]) -> None:
        for kind, line in _first_lines(batch, ended - self._errors, from_the_end=True):
            self.tallies[kind].last_line = line

    def _note_first_lines(self, batch: Batch) -> None:
        seen = batch.counts.keys() - self._errors
        newcomers: set[EventKind | None] = {kind for kind in seen if kind and not self.tallies[kind].first_line}
        for kind, line in _first_lines(batch, newcomers):
            self.tallies[kind].first_line = line


def _stretch_size(in_the_batch: int, in_all: int) -> int:
    size = min(max(in_all // _STRETCHES, _SHORTEST_STRETCH), _LONGEST_STRETCH)
    if size < LONG_STRETCH or not in_the_batch:
        return size
    return math.ceil(in_the_batch / max(round(in_the_batch / size), 1))  # No short one is left over.


def _first_lines(
    batch: Batch, wanted: set[EventKind | None], *, from_the_end: bool = False
) -> Iterator[tuple[EventKind, bytes]]:
    """Most kinds are frequent, so the search seldom goes far."""
    lines, kinds, _ = batch
    missing = wanted - {None}
    places, in_order = (reversed(range(len(kinds))), reversed(kinds)) if from_the_end else (count(), iter(kinds))
    for at in compress(places, map(missing.__contains__, in_order)) if missing else ():
        if kind := kinds[at]:
            yield kind, lines[at][:BYTES_WITH_THE_TIME]
            missing.remove(kind)
        if not missing:
            break
