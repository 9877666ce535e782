"""One log's own clock, which a misdated line does not move."""

from collections.abc import Iterable
from itertools import islice

from reach_ci.logs.memory import Pulse
from reach_ci.logs.parsing.timestamps import time_of
from reach_ci.logs.rates import faded

BYTES_WITH_THE_TIME = 1000
# Only a run of tens of thousands of lines has such stretches, and they are dated more roughly.
LONG_STRETCH = 128

_DAY = 86_400
_LINES_TRIED_FOR_A_TIME = 8
# A longer step than this needs a witness: the next line, or our own clock.
_NEAR = 300
_LONGEST_VOUCHED_STEP = 7 * _DAY
_LONGEST_BELIEVED_GAP = 31 * _DAY
# So soon after the last run, or with none, our clock says nothing of how long undated lines took to write.
_SHORTEST_INTERVAL = 10
_ASSUMED_SECONDS_A_LINE = 5
_LONGEST_ASSUMED_SPAN = 600


class Timeline:
    """The stretches of one log in this run. `first` and `last` stay None until one has a time.

    A time plus `shift` is *steady*: it goes on from where it was when the log's clock is set back.
    """

    def __init__(self, before: Pulse | None, last_run: float, now: float) -> None:
        self.before = before
        self.first: float | None = None
        self.last: float | None = None
        self.shift = before.shift if before else 0.0
        self.lines = 0
        self.is_undated = False
        self._last_run = last_run
        self._now = now
        self._doubted = before.doubted if before else None
        self._longest_gap = 0.0

    @property
    def span(self) -> float:
        return 0.0 if self.first is None or self.last is None else abs(self.last - self.first)

    @property
    def _reached(self) -> float | None:
        return self.last or (self.before.last if self.before else None)

    def date(self, lines: list[bytes]) -> tuple[float, float] | None:
        """When a stretch starts and ends. None if no line of this run has had a time yet."""
        if not (tail := self._times(reversed(lines), 1) or self._times(lines, 1)):
            return (self.last, self.last) if self.last else None
        if self.last and len(lines) >= LONG_STRETCH and 0 <= tail[0] - self.last <= _NEAR:
            start = self.last
        else:
            start = self._start((self._times(lines, 1) or tail)[0], lines)
        end = self._end(start, tail[0], lines)
        self._add(start, end)
        return start, max(start, end)

    def date_by_our_clock(self) -> tuple[float, float]:
        """When, in steady time, the lines of a run were written if none of them says."""
        self.is_undated = True
        interval = max(self._now - self._last_run, 0) if self._last_run else 0
        start = self._now - interval
        if self.before:
            start = self.before.last + max(start - self.before.heard, 0)
        self._add(start, start + interval)
        steady = start + self.shift
        if interval < _SHORTEST_INTERVAL:
            self.shift += min(self.lines * _ASSUMED_SECONDS_A_LINE, _LONGEST_ASSUMED_SPAN)
        return steady, start + interval + self.shift

    def _times(self, lines: Iterable[bytes], most: int) -> list[float]:
        times = (time_of(line[:BYTES_WITH_THE_TIME], self._now) for line in islice(lines, _LINES_TRIED_FOR_A_TIME))
        return list(islice(filter(None, times), most))

    def _follows(self, earlier: float, later: float) -> bool:
        is_since_the_last_run = (self._last_run or self._now - _DAY) - _NEAR <= later <= self._now + _NEAR
        return -_NEAR <= later - earlier <= (_LONGEST_VOUCHED_STEP if is_since_the_last_run else _NEAR)

    def _start(self, first: float, lines: list[bytes]) -> float:
        if (reached := self._reached) and self._follows(reached, first):
            return first
        second = next(iter(self._times(lines, 2)[1:]), None)
        if second and -_NEAR <= second - first <= (_NEAR if reached else _LONGEST_VOUCHED_STEP):
            return first
        return reached or second or first

    def _end(self, start: float, last: float, lines: list[bytes]) -> float:
        end = last
        if not self._follows(start, last) and not self._has_a_witness(last, lines):
            three = [start, *filter(None, [self._doubted]), *reversed(self._times(reversed(lines), 3) or [last])][-3:]
            if abs(last - three[-2]) > _NEAR:
                end = sorted(three)[1] if three[2:] else start
        self._doubted = None if end == last else last
        return end

    def _has_a_witness(self, last: float, lines: list[bytes]) -> bool:
        return any(abs(last - each) <= _NEAR for each in self._times(lines[-2:-1], 1))

    def _add(self, start: float, end: float) -> None:
        """A gap may hide anywhere in a stretch, so the whole stretch counts as one."""
        for earlier, later in ((self._reached or start, start), (start, end)):
            step = later - earlier
            if step < -_NEAR:
                self.shift -= step
            elif step <= _LONGEST_BELIEVED_GAP and not earlier <= self._now < later - _DAY:
                self._longest_gap = max(self._longest_gap, step)
        self.first, self.last = self.first or start, end

    def pulse(self) -> Pulse:
        first, last, lines, gap = self.first or self._now, self.last or self._now, self.lines, self._longest_gap
        if before := self.before:
            first, lines = min(first, before.first), before.lines + lines
            gap = max(gap, faded(before.longest_gap, last - before.last))
        return Pulse(self._now, first, last, lines, gap, self.shift, self._doubted)
