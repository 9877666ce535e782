"""Whether a log has been quiet for much longer than it normally is."""

from msgspec import structs

from reach_ci.logs.memory import Pulse

_TIMES_THE_LONGEST_GAP = 3
_FEWEST_LINES = 30
_SHORTEST_ACQUAINTANCE = 600
_CLOCK_SLACK = 300


def as_of(pulse: Pulse, now: float) -> Pulse:
    """A run whose clock was ahead must not mute the log until that day comes, so its last line's time stands in."""
    return structs.replace(pulse, heard=min(pulse.last, now)) if pulse.heard > now + _CLOCK_SLACK else pulse


def is_silent(pulse: Pulse, now: float, shortest: float) -> bool:
    """A log that has only ever been written in one go has no rhythm to break."""
    has_rhythm = pulse.lines >= _FEWEST_LINES and pulse.last - pulse.first >= min(_SHORTEST_ACQUAINTANCE, shortest)
    return has_rhythm and now - pulse.heard > max(shortest, _TIMES_THE_LONGEST_GAP * pulse.longest_gap)
