"""When a schedule is due. Instants are seconds since the epoch, since local times repeat and go missing."""

import re
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache
from itertools import count, takewhile

from cronsim import CronSim, CronSimError

from reach_ci.core.durations import duration_in_words, is_duration, parse_duration
from reach_ci.core.errors import UsageError
from reach_ci.core.text import suggest

MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}

_EXPRESSION_LIMIT = 1000
# As far as cronsim looks.
_HORIZON_SECONDS = 50 * 366 * 86_400
_FIELDS = (
    ("minute", "0-59"),
    ("hour", "0-23"),
    ("day of month", "1-31"),
    ("month", "1-12 or jan-dec"),
    ("day of week", "0-7 or sun-sat"),
)
_SOME_DAY = datetime(2000, 1, 1)


@dataclass(frozen=True)
class Cron:
    """Five fields, read as Debian's cron reads them."""

    expression: str
    zone: tzinfo

    def __str__(self) -> str:
        return f"{_in_words(self.expression)} ({self.zone})"

    @property
    def fields(self) -> CronSim:
        return CronSim(self.expression, _SOME_DAY)

    @property
    def follows_the_clock(self) -> bool:
        """Otherwise it names fixed times, which a clock change neither repeats nor leaves out."""
        return any(field.startswith("*") for field in self.expression.split()[:2])

    def after(self, instant: float) -> Iterator[float]:
        start = datetime.fromtimestamp(instant // 1, self.zone)
        if self.follows_the_clock:
            found = self._by_the_clock(start)
        else:
            found = (each.timestamp() for each in CronSim(self.expression, start))
        # From the second pass of a repeated hour, both start in the first.
        for each in found:
            if each > instant:
                yield (instant := each)

    def _by_the_clock(self, start: datetime) -> Iterator[float]:
        """Whenever the clock shows a match. Given the zone, cronsim steps over some after a half-hour change."""
        first, second = self._passes(start)
        again: deque[float] = deque()
        latest = first
        for shown in CronSim(self.expression, start.replace(tzinfo=None) - timedelta(seconds=max(second - first, 0))):
            first, second = self._passes(shown)
            while again and again[0] < first:
                yield again.popleft()
            if first <= second:
                yield (latest := first)
            elif first - latest > _HORIZON_SECONDS:
                return
            if first < second:
                again.append(second)

    def _passes(self, shown: datetime) -> tuple[float, float]:
        """Equal for most local times, in order for one that is repeated, and reversed for one that is left out."""
        first, second = (shown.replace(tzinfo=self.zone, fold=fold).timestamp() for fold in (0, 1))
        return first, second


@dataclass(frozen=True)
class Every:
    """Counted from the epoch, so that restarts and other schedulers agree on the ticks."""

    seconds: int
    zone: tzinfo
    follows_the_clock = True

    def __str__(self) -> str:
        return f"Every {duration_in_words(self.seconds).removeprefix('1 ')}"

    def after(self, instant: float) -> Iterator[float]:
        return (float(number * self.seconds) for number in count(int(instant // self.seconds) + 1))


Timing = Cron | Every


@lru_cache(maxsize=1024)
def _in_words(expression: str) -> str:
    return CronSim(expression, _SOME_DAY).explain()


def between(timing: Timing, after: float, until: float) -> Iterator[float]:
    return takewhile(lambda each: each <= until, timing.after(after))


def parse_timing(text: str, zone: tzinfo) -> Timing:
    """A cron expression, or an interval as in `15m` or `every 15m`."""
    interval = re.sub(r"(?i)^@?every:?", "", text.strip())
    if interval != text.strip() or is_duration(text):
        return parse_every(interval.strip(), zone)
    return parse_cron(text, zone)


def parse_cron(text: str, zone: tzinfo) -> Cron:
    if len(text) > _EXPRESSION_LIMIT:
        raise UsageError(f"the expression is longer than the limit of {_EXPRESSION_LIMIT:,} characters; use ranges")
    return _parsed(" ".join(text.lower().split()), zone)


@lru_cache(maxsize=1024)
def _parsed(text: str, zone: tzinfo) -> Cron:
    if text.startswith("@") and text not in MACROS:
        raise UsageError(f'"{text}" is no time that can be kept; {suggest(text, MACROS)}')
    fields = MACROS.get(text, text).split()
    if len(fields) != len(_FIELDS):
        seconds = ". For seconds, write every: 30s" if len(fields) == 6 else ""
        raise UsageError(f'"{text}" needs five fields: minute, hour, day of month, month and weekday{seconds}')
    # Sunday is both ends of the week.
    fields[-1] = re.sub(r"\b(?!sun|0+-)(\w+)-(?:sun|0+)\b", r"\1-7", fields[-1])
    expression = " ".join(fields)
    for index, field in enumerate(fields):
        _check_field(index, field)
    cron = Cron(expression, zone)
    try:
        next(CronSim(expression, _SOME_DAY))
    except (CronSimError, StopIteration):
        raise UsageError(f'"{text}" can never fire, since no date is like that; check the day and month') from None
    if cron.follows_the_clock and next(cron.after(time.time()), None) is None:
        raise UsageError(f'"{text}" can never fire, since the clocks of {zone} leave those times out; change the hour')
    return cron


@lru_cache(maxsize=1024)
def _check_field(index: int, field: str) -> None:
    try:
        CronSim(" ".join(field if at == index else "*" for at in range(len(_FIELDS))), _SOME_DAY)
    except (CronSimError, ValueError, TypeError, AssertionError, RecursionError):
        name, allowed = _FIELDS[index]
        cure = f"write *, {allowed}, a list, a rising range or a step, as in 1,3 or 1-5 or */2"
        raise UsageError(f'"{field}" is no {name}; {cure}') from None


def parse_every(text: str, zone: tzinfo) -> Every:
    seconds = parse_duration(text)
    if seconds < 1 or seconds % 1:
        raise UsageError(f'"{text}" is no interval that can be kept; give whole seconds, and at least 1s')
    return Every(int(seconds), zone)
