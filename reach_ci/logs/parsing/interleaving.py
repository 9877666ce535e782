"""A container's log mixes its two streams, so lines of one may fall within a stack trace on the other."""

from reach_ci.logs.parsing.timestamps import time_of
from reach_ci.logs.parsing.wrapping import stream_of

# Times are read in whole seconds.
_LONGEST_PAUSE = 1


def places_in_stream(lines: list[bytes], at: int, around: range) -> list[int]:
    """The lines `around` line `at` in its stream, up to where the other stream has spoken during a pause."""
    stream = stream_of(lines[at])
    places = [index for index in range(around.start, at + 1) if stream_of(lines[index]) == stream]
    for index in range(at + 1, around.stop):
        if stream_of(lines[index]) == stream:
            if index > places[-1] + 1 and _seconds_between(lines[places[-1]], lines[index]) > _LONGEST_PAUSE:
                break
            places.append(index)
    return places


def _seconds_between(earlier: bytes, later: bytes) -> float:
    return (time_of(later, 0) or 0) - (time_of(earlier, 0) or 0)
