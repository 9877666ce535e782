"""How long a log is normally quiet, and whether it has been quiet for much longer."""

from reach_ci.logs.memory import Pulse
from reach_ci.logs.rates import faded

_TIMES_THE_LONGEST_GAP = 3
_FEWEST_LINES = 30
_LONGEST_BELIEVED_GAP = 31 * 86_400
_SHORTEST_ACQUAINTANCE = 600


class Timeline:
    """The stretches of one log in this run. `first` and `last` stay None if its lines have no times."""

    def __init__(self, before: Pulse | None) -> None:
        self.before = before
        self.first: float | None = None
        self.last: float | None = None
        self.lines = 0
        self._longest_gap = 0.0

    @property
    def span(self) -> float:
        return 0.0 if self.first is None or self.last is None else abs(self.last - self.first)

    def add(self, start: float, end: float) -> None:
        """A gap may hide anywhere in a stretch, so the whole stretch counts as one."""
        previous = self.last or (self.before.last if self.before else start)
        self._longest_gap = min(max(self._longest_gap, start - previous, end - start), _LONGEST_BELIEVED_GAP)
        self.first, self.last = self.first or start, end

    def pulse(self, now: float) -> Pulse:
        first, last, before = self.first or now, self.last or now, self.before
        if not before:
            return Pulse(now, first, last, self.lines, self._longest_gap)
        gap = max(self._longest_gap, faded(before.longest_gap, now - before.heard))
        return Pulse(now, min(first, before.first), last, before.lines + self.lines, gap)


def is_silent(pulse: Pulse, now: float, shortest: float) -> bool:
    """A log that has only ever been written in one go has no rhythm to break."""
    has_rhythm = pulse.lines >= _FEWEST_LINES and pulse.last - pulse.first >= min(_SHORTEST_ACQUAINTANCE, shortest)
    return has_rhythm and now - pulse.heard > max(shortest, _TIMES_THE_LONGEST_GAP * pulse.longest_gap)
