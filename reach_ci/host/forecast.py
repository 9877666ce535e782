"""Time until a disk is full, by a fit that a daily cycle, a nightly spike or one burst does not trip."""

from collections.abc import Iterable
from itertools import pairwise

from msgspec import Struct

Sample = tuple[int, int]  # Seconds since 1970, and bytes in use.

_HOUR = 3600
_DAY = 24 * _HOUR
_KEPT_SECONDS = 7 * _DAY + _HOUR
_SPACING = 25 * 60
_JITTER = 10 * 60  # A scheduled job does not start on the second.
_STRETCHES = 7
_FEWEST_STRETCHES = 5
# A trend is not believed further ahead than this many times its own length.
_REACH = 12


class _Trend(Struct, frozen=True):
    """`level` is where the trend stands now, which a passing spike does not move."""

    bytes_a_second: float
    level: float
    span: float


def last_week(samples: list[Sample], now: int) -> list[Sample]:
    return [sample for sample in samples if now - _KEPT_SECONDS <= sample[0] <= now]


def with_sample(samples: list[Sample], now: int, used: int) -> list[Sample]:
    """What to store: a week's worth, however often the job runs.

    After the clock has jumped, the other samples are kept until it has held for a day, since it may be wrong.
    """
    kept = last_week(samples, now)
    if not kept or now - kept[-1][0] >= _SPACING:
        kept.append((now, used))
    return kept if now - kept[0][0] >= _DAY else sorted({*samples, *kept})


def seconds_until_full(samples: list[Sample], free: int) -> float | None:
    """The soonest that the last week, day or few hours point to. None where use is not steadily growing."""
    size = samples[-1][1] + free
    trends = filter(None, (_trend(samples, stretch) for stretch in (_DAY, 4 * _HOUR, _HOUR)))
    estimates = [(max(size - trend.level, 0) / trend.bytes_a_second, trend.span) for trend in trends]
    return min((seconds for seconds, span in estimates if seconds <= span * _REACH), default=None)


def _median(values: Iterable[float]) -> float:
    """Importing `statistics` for it would cost more than measuring does."""
    ordered = sorted(values)
    return (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def _trend(samples: list[Sample], stretch: int) -> _Trend | None:
    """A spike moves no stretch's median, and a burst only a few of the steps between them."""
    now, used = samples[-1]
    by_age: dict[int, list[Sample]] = {}
    for sample in samples:
        by_age.setdefault(min((now - sample[0] + _JITTER) // stretch, _STRETCHES), []).append(sample)
    earlier = by_age.pop(_STRETCHES, [])
    stretches = [[value for _, value in each] for each in by_age.values()]
    if len(stretches) < _FEWEST_STRETCHES:
        return None
    times = [_median(time for time, _ in each) for each in by_age.values()]
    levels = [_median(each) for each in stretches]
    steps = pairwise(zip(times, levels, strict=True))
    rates = sorted((after - before) / (end - start) for (start, before), (end, after) in steps)
    rate = rates[(len(rates) - 1) // 2]
    overall = (levels[-1] - levels[0]) / (times[-1] - times[0])
    rate, span = min(rate, overall), now - times[0]
    scatter = _median(abs(value - level) for level, each in zip(levels, stretches, strict=True) for value in each)
    # After a clean-up, the growth before it says little.
    was_cleaned = levels[-1] < max(levels) or used < min(stretches[-2])
    if rate * span <= 2 * scatter or was_cleaned:
        return None
    projected = _median(level + rate * (now - time) for time, level in zip(times, levels, strict=True))
    level = max(projected, min(stretches[-1]))
    if stretch < _DAY:
        # Whole days cancel a daily cycle. Shorter stretches must rise evenly, and well past a day of what came before.
        has_a_day = earlier and earlier[-1][0] - earlier[0][0] >= _DAY - _HOUR
        if not has_a_day or rate < overall / 2 or level - max(value for _, value in earlier) < rate * span / 2:
            return None
    return _Trend(rate, level, span)
