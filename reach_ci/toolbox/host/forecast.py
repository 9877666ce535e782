"""Time until a disk is full, by a fit that a nightly spike or one burst does not trip."""

from itertools import pairwise
from statistics import median, median_low

Sample = tuple[int, int]  # Seconds since 1970, and bytes in use.

_HOUR = 3600
_KEPT_SECONDS = 7 * 24 * _HOUR + _HOUR
_SPACING = 25 * 60
_WINDOWS = (_KEPT_SECONDS, 24 * _HOUR, 6 * _HOUR)
_STRETCHES = 6
_FEWEST_SAMPLES = 5
_SHORTEST_SPAN = 2 * _HOUR
# A trend is not believed further ahead than this many times its own length.
_REACH = 12


def with_sample(samples: list[Sample], now: int, used: int) -> list[Sample]:
    """What to store: a week's worth, however often the job runs."""
    kept = [sample for sample in samples if now - _KEPT_SECONDS <= sample[0] <= now]
    return kept if kept and now - kept[-1][0] < _SPACING else [*kept, (now, used)]


def seconds_until_full(samples: list[Sample], free: int) -> float | None:
    """The soonest that the last week, day or few hours point to. None where use is not steadily growing."""
    now, used = samples[-1]
    estimates = []
    for window in _WINDOWS:
        recent = [sample for sample in samples if sample[0] >= now - window]
        span = now - recent[0][0]
        # Growth that stays under an earlier peak may be a daily cycle, which only a longer window can tell.
        is_familiar = any(earlier >= used for _, earlier in samples[: len(samples) - len(recent)])
        if len(recent) >= _FEWEST_SAMPLES and span >= _SHORTEST_SPAN and not is_familiar:
            rate = _steady_rate(recent)
            estimates += [free / rate] if rate > 0 and free / rate <= span * _REACH else []
    return min(estimates, default=None)


def _steady_rate(samples: list[Sample]) -> float:
    """Bytes a second. A spike moves no stretch's median, and a burst only one or two of the steps between them."""
    count = min(_STRETCHES, len(samples))
    stretches = [samples[len(samples) * index // count : len(samples) * (index + 1) // count] for index in range(count)]
    middles = [(median(time for time, _ in each), median(used for _, used in each)) for each in stretches]
    rates = [(later[1] - earlier[1]) / (later[0] - earlier[0]) for earlier, later in pairwise(middles)]
    # After a clean-up, the growth before it says little.
    return median_low(rates) if samples[-1][1] >= max(used for _, used in middles[:-1]) else 0
