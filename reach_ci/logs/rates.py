"""Spikes of what is no error: an event's busiest minute and hour, against the busiest that it had before.

A mean rate would not do, since it makes a spike of every nightly job.
"""

from collections.abc import Sequence
from typing import NamedTuple

from reach_ci.logs.memory import Usual

WINDOWS = (60, 3600)

_HALF_LIFE = 7 * 86_400
# Less time than this says nothing about a rate.
_SHORTEST_SPAN = 10


def believed(seconds: float) -> float:
    """A longer step of a clock may be a wrong one, which must erase nothing."""
    return min(max(seconds, 0), _HALF_LIFE)


def faded(value: float, seconds: float) -> float:
    """So that one bad day does not set the standard for ever."""
    return float(value * 0.5 ** (believed(seconds) / _HALF_LIFE))


class Spike(NamedTuple):
    window: int
    events: float
    usual: float


class Rate:
    """Events are counted by stretches of lines, of which only the ends are dated.

    In a stretch that is longer than a window, the busiest window is therefore only known to lie between `least` and
    `most`. A spike is judged by the one and the usual is learnt from the other, so doubt never raises an alert.
    """

    __slots__ = ("counts", "least", "most", "numbers", "since")

    def __init__(self, since: float, usual: Usual | None) -> None:
        self.since = since
        self.least = [0.0] * len(WINDOWS)
        self.most = [0.0] * len(WINDOWS)
        # A window that the last run began is carried on, so the interval between runs makes no difference.
        open_windows = usual.open_windows if usual else [(0, 0)] * len(WINDOWS)
        self.numbers = [number for number, _ in open_windows]
        self.counts = [count for _, count in open_windows]

    def add(self, count: int, end: float, span: float, *, is_even: bool = False) -> None:
        for index, window in enumerate(WINDOWS):
            if span > window:
                least = count * window / span
                most = least if is_even else count
            else:
                number = int(end // window)
                least = most = self.counts[index] = count + self.counts[index] * (number == self.numbers[index])
                self.numbers[index] = number
            if least > self.least[index]:
                self.least[index] = least
            if most > self.most[index]:
                self.most[index] = most


class History:
    """One kind's rates in this run, and its usual ones. There are several of each where clusters were merged."""

    def __init__(self, rates: Sequence[Rate], usual: Sequence[Usual], now: float) -> None:
        self._rates = rates
        self._usual = usual
        self._now = now
        self._since = min([each.since for each in usual] or [each.since for each in rates])

    @property
    def is_known(self) -> bool:
        return bool(self._usual)

    def spike(self, factor: float, fewest: int, watched_until: float, span: float) -> Spike | None:
        """`span` is the time that this run covers, and `watched_until` where the last one ended."""
        watched = max(watched_until - self._since, _SHORTEST_SPAN)
        # The hour goes on filling after a spike has been reported, which is not news.
        windows = WINDOWS[:1] if any(each.was_spiking for each in self._usual) else WINDOWS
        for index, window in enumerate(windows):
            usual = max(1.0, self._usual_peak(index, self._usual))
            usual *= min(window, max(span, watched)) / min(window, watched)
            count = sum(rate.least[index] for rate in self._rates)
            if count >= max(fewest, factor * usual):
                return Spike(window, count, usual)
        return None

    def learnt(self, *, is_guess: bool, is_spiking: bool) -> Usual:
        trusted = [each for each in self._usual if is_guess or not each.is_guess]
        peaks = [
            round(max(self._usual_peak(index, trusted), sum([rate.most[index] for rate in self._rates])), 3)
            for index in range(len(WINDOWS))
        ]
        latest = self._rates[-1]
        open_windows = list(zip(latest.numbers, [0] * len(WINDOWS) if is_guess else latest.counts, strict=True))
        return Usual(peaks, open_windows, self._since, self._now, is_guess, is_spiking)

    def _usual_peak(self, index: int, usual: Sequence[Usual]) -> float:
        return sum(faded(each.peaks[index], self._now - each.seen) for each in usual) if usual else 0
