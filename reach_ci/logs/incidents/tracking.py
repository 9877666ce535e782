"""Follow one kind of error through a log's minutes. Where the runs cut them makes no difference.

A *burst* is one minute far above the usual, and is an event. A *streak* is several, and makes an incident.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct

from reach_ci.logs.bunches import Bunch, in_periods
from reach_ci.logs.error_memory import Burst, Minute, Streak, Track
from reach_ci.logs.rates import faded

QUIET_MINUTES = 5

_HOUR = 60
_DAY = 24 * _HOUR
_FEWEST_IN_A_BURST = 10
_SHORTEST_STREAK = 5
_FEWEST_IN_A_SHORT_STREAK = 30
_LONG_STREAK = 10
_KEPT_MINUTES = 12
_NEXT_NIGHT = range(20 * _HOUR, 28 * _HOUR)
_BASELINE_PARTS = 12
_FLOOD = 2
INHERITED_DAYS = 3


class Spell(Struct):
    """What one run saw of a burst or a streak. A streak was recognised in the minute `opened`, if in this run."""

    start: float
    last: float
    errors: int
    usual: float
    busiest: int = 0
    opened: int = 0
    until: int = 0
    is_foretold: bool = False


class Tracker:
    """Changes its `track`. `has_lapsed` means that an inherited flood has just been taken as usual."""

    def __init__(self, track: Track, factor: float, *, is_baseline: bool) -> None:
        self.track = track
        self.bursts: list[Spell] = []
        self.streaks: list[Spell] = []
        self.has_lapsed = False
        self._factor = factor
        self._is_baseline = is_baseline
        self._told_before = track.told
        self._burst: Spell | None = None

    def take_as_usual(self, bunches: list[Bunch], start: float, end: float, lines: int) -> None:
        """What a third of the baseline had is the log's noise, unless it was most of the log."""
        track, minutes = self.track, max((end - start) / 60, QUIET_MINUTES)
        parts = min(int(minutes), _BASELINE_PARTS)
        counts, seconds, busy, reached = Counter[int](), minutes * 60 / parts, 0.0, 0.0
        for bunch in bunches:
            for first, _, errors in in_periods(bunch, seconds, start):
                counts[min(int((first - start) / seconds), parts - 1)] += errors
            busy += max(min(bunch.errors, bunch.last // 60 - max(bunch.first // 60 - 1, reached)), 0)
            reached = bunch.last // 60
        rate = sorted((counts[part] for part in range(parts)), reverse=True)[parts // 3] * parts / minutes
        if rate >= max(_FLOOD, lines / minutes / 2):
            track.inherited, track.lapses = rate, int(end // 60) + INHERITED_DAYS * _DAY
        else:
            track.level = max(track.level, rate, min(busy / minutes, 1))

    def follow(self, bunches: list[Bunch], *, is_new: bool) -> None:
        track = self.track
        if is_new and not self._is_baseline:
            # What comes straight after a new error is the same news.
            track.told, track.burst = bunches[0].first, Burst(int(bunches[0].first // 60), 0, is_told=True)
        for first, last, errors in self._by_minute(bunches):
            number = int(first // 60)
            if not track.recent or number > track.recent[-1].number:
                self._begin(Minute(number, first, 0))
            minute = track.recent[-1]
            minute.count += errors
            if track.streak:
                self._go_on(track.streak, minute, last, errors)
            elif minute.count >= self._factor * track.level:
                self._look_for_a_burst(minute, last, errors)
                self._look_for_a_streak(last)
        if self._is_baseline and not track.streak:
            track.peak, track.burst = max(track.peak, *(each.count for each in track.recent)), None

    def _by_minute(self, bunches: list[Bunch]) -> Iterator[tuple[float, float, int]]:
        """An even spread at no more than the usual level has nothing to show or to teach."""
        track = self.track
        for bunch in bunches:
            minutes = (bunch.last - bunch.first) / 60
            if minutes > 1 and bunch.errors <= track.level * minutes and not track.streak:
                yield bunch.last, bunch.last, 1
            else:
                yield from in_periods(bunch, 60)

    def _begin(self, minute: Minute) -> None:
        track, recent = self.track, self.track.recent
        if track.inherited and recent and minute.number - recent[-1].number > _DAY:
            track.inherited = 0
        elif track.inherited and minute.number >= track.lapses:
            track.level = track.peak = track.inherited
            track.inherited, track.streak, track.hour, self.has_lapsed = 0, None, 0, True
            self.streaks.clear()
            recent.clear()
        if track.streak:
            recent.clear()
            track.hour, track.in_hour = min(minute.number, track.streak.until) // _HOUR, 0
            if minute.number > track.streak.until:
                track.streak = None
        if track.burst:
            self._end_burst(minute.number)
        while recent and (len(recent) >= _KEPT_MINUTES or recent[0].number <= minute.number - _HOUR):
            self._learn(recent.pop(0))
        recent.append(minute)

    def _learn(self, minute: Minute) -> None:
        track, hour = self.track, minute.number // _HOUR
        if hour > track.hour:
            seconds = (hour - track.hour) * 3600 if track.hour else 0
            track.level, track.peak = faded(track.level, seconds), faded(track.peak, seconds)
            track.hour, track.in_hour = hour, 0
        # A burst must not pass for a steady rate, behind which an outage could hide.
        track.in_hour += min(minute.count, max(self._factor * track.level, 1))
        if track.in_hour > track.level * _HOUR:
            track.level = track.in_hour / _HOUR
        if track.peak < minute.count < self._burst_size:
            track.peak = minute.count

    @property
    def _burst_size(self) -> float:
        return max(_FEWEST_IN_A_BURST, self._factor * max(self.track.peak, self.track.level, 1))

    def _look_for_a_burst(self, minute: Minute, last: float, errors: int) -> None:
        track = self.track
        if minute.count >= _FEWEST_IN_A_BURST and (minute.count >= self._burst_size or self._is_drawn_out(minute)):
            burst = track.burst = track.burst or Burst(minute.number, 0)
            burst.last_minute, burst.size = minute.number, max(burst.size, minute.count)
            if not (burst.is_told or self._since_its_like(burst) in _NEXT_NIGHT):
                burst.is_told, track.told = True, minute.start
                self._burst = Spell(minute.start, last, minute.count - errors, max(track.peak, track.level))
                self.bursts.append(self._burst)
        if spell := self._burst:
            spell.last, spell.errors, spell.busiest = last, spell.errors + errors, max(spell.busiest, minute.count)

    def _is_drawn_out(self, minute: Minute) -> bool:
        """Much more than a usual burst, though no faster."""
        track = self.track
        errors = sum(each.count for each in track.recent if minute.number - each.number < _SHORTEST_STREAK - 1)
        return errors >= max(self._factor, _SHORTEST_STREAK) * max(
            track.peak, _SHORTEST_STREAK * track.level, _FEWEST_IN_A_BURST
        )

    def _since_its_like(self, burst: Burst) -> int:
        earlier = self.track.earlier_burst
        is_alike = earlier and self.track.peak < earlier.size and burst.size < self._factor * earlier.size
        return burst.last_minute - earlier.last_minute if earlier and is_alike else _NEXT_NIGHT.stop

    def _end_burst(self, number: int) -> None:
        """One burst sets no standard, but one that is repeated within about a day does."""
        track = self.track
        if (burst := track.burst) and number > burst.last_minute + QUIET_MINUTES:
            if self._since_its_like(burst) < _NEXT_NIGHT.stop:
                track.peak = max(track.peak, burst.size)
            track.burst, track.earlier_burst, self._burst = None, burst, None

    def _look_for_a_streak(self, last: float) -> None:
        track, bar = self.track, self._factor * self.track.level
        hot = [each for each in track.recent if each.count >= bar]
        for length in range(_SHORTEST_STREAK, len(hot) + 1):
            minutes = hot[-length:]
            # By the median and with no gap of half its length, or one burst and some strays would make a streak.
            typical = sorted(each.count for each in minutes)[(length - 1) // 2]
            span = minutes[-1].number - minutes[0].number
            is_enough = length >= _LONG_STREAK or typical * length >= _FEWEST_IN_A_SHORT_STREAK
            if is_enough and typical * length >= bar * (span + 1):
                gap = max(later.number - earlier.number for earlier, later in pairwise(minutes))
                if gap <= span / 2:
                    self._open(minutes, typical, gap, last)
                    return

    def _open(self, minutes: list[Minute], typical: int, gap: int, last: float) -> None:
        track, start, number = self.track, minutes[0].start, minutes[-1].number
        quiet = min(max(QUIET_MINUTES, 3 * gap), _HOUR)
        # The log's own noise must not keep it open.
        fewest = max((1 + self._factor) / 2 * track.level, 2 if track.level * quiet >= 0.5 else 1)
        track.streak = Streak(number + quiet, quiet, min(fewest, typical))
        is_foretold = self._told_before >= start - QUIET_MINUTES * 60
        errors, usual = sum(each.count for each in minutes), max(track.peak, track.level)
        self.streaks.append(Spell(start, last, errors, usual, 0, number, track.streak.until, is_foretold))
        self.bursts = [each for each in self.bursts if each.last < start]
        track.burst = self._burst = None

    def _go_on(self, streak: Streak, minute: Minute, last: float, errors: int) -> None:
        if not self.streaks:
            self.streaks.append(Spell(minute.start, minute.start, 0, self.track.level, until=streak.until))
        spell = self.streaks[-1]
        spell.errors += errors
        if minute.count >= streak.fewest:
            spell.last = last
            spell.until = streak.until = minute.number + streak.quiet
