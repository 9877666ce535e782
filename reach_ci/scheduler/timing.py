"""When a schedule is due. Instants are seconds since the epoch, since local times repeat and go missing."""

import re
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from itertools import count, takewhile
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from reach_ci.core.errors import UsageError
from reach_ci.core.text import closest, suggest

MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
LONGEST_DAYS = 366

_UNITS = {"w": ("week", 604_800), "d": ("day", 86_400), "h": ("hour", 3600), "m": ("minute", 60), "s": ("second", 1)}
_PART = (
    r"([0-9]{1,9}(?:\.[0-9]{1,9})?) *(w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) *"
)
_FIELDS = {
    "minute": "0-59",
    "hour": "0-23",
    "day-of-month": "1-31",
    "month": "1-12 or jan-dec",
    "day-of-week": "0-7 or sun-sat",
}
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

    def after(self, instant: float) -> Iterator[float]:
        start = datetime.fromtimestamp(instant // 1, self.zone)
        if any(field.startswith("*") for field in self.expression.split()[:2]):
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
        for shown in CronSim(self.expression, start.replace(tzinfo=None) - timedelta(seconds=max(second - first, 0))):
            first, second = self._passes(shown)
            while again and again[0] < first:
                yield again.popleft()
            if first <= second:
                yield first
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


def local_time(instant: float, zone: tzinfo) -> str:
    return datetime.fromtimestamp(instant // 1, zone).isoformat()


def parse_timing(text: str, zone: tzinfo) -> Timing:
    """A cron expression, or an interval as in `15m` or `every 15m`."""
    interval = re.fullmatch(rf"(?i)\s*(?:@?every:? *(.*)|((?:{_PART})+))", text)
    return parse_every(interval[1] or interval[2] or "", zone) if interval else parse_cron(text, zone)


def parse_cron(text: str, zone: tzinfo) -> Cron:
    return Cron(_checked(" ".join(text.lower().split())), zone)


@lru_cache(maxsize=1024)
def _checked(text: str) -> str:
    if text.startswith("@") and text not in MACROS:
        raise UsageError(f'"{text}" is no time that can be kept; {suggest(text, MACROS)}')
    expression = MACROS.get(text, text)
    fields = expression.split()
    if len(fields) != len(_FIELDS):
        seconds = ". For seconds, write every: 30s" if len(fields) == 6 else ""
        raise UsageError(f'"{text}" needs five fields: minute, hour, day of month, month and weekday{seconds}')
    for index, (name, allowed) in enumerate(_FIELDS.items()):
        try:
            CronSim(" ".join(fields[index] if at == index else "*" for at in range(len(fields))), _SOME_DAY)
        except (CronSimError, ValueError, TypeError, AssertionError, RecursionError):
            cure = f"write *, {allowed}, a list, a rising range or a step, as in 1,3 or 1-5 or */2"
            raise UsageError(f'"{fields[index]}" is no {name.replace("-", " ")}; {cure}') from None
    try:
        next(CronSim(expression, _SOME_DAY))
    except (CronSimError, StopIteration):
        raise UsageError(f'"{text}" can never fire, since no date is like that; check the day and month') from None
    return expression


def parse_every(text: str, zone: tzinfo) -> Every:
    seconds = parse_duration(text)
    if seconds < 1 or seconds % 1:
        raise UsageError(f'"{text}" is no interval that can be kept; give whole seconds, and at least 1s')
    return Every(int(seconds), zone)


def parse_duration(text: str) -> float:
    words = re.sub(r"^([0-9.]+)$", r"\1s", text.strip().lower())
    if not re.fullmatch(f"(?:{_PART})+", words):
        raise UsageError(f'"{text}" is no duration; write it as in 30s, 15m, 1h30m or 2d')
    seconds = round(sum(float(number) * _UNITS[unit[0]][1] for number, unit in re.findall(_PART, words)), 3)
    if seconds > LONGEST_DAYS * 86_400:
        raise UsageError(f'"{text}" is past the limit of {LONGEST_DAYS} days')
    return float(seconds)


def duration_in_words(seconds: float) -> str:
    name, size = next((unit for unit in _UNITS.values() if seconds % unit[1] == 0), _UNITS["s"])
    return f"{seconds / size:.10g} {name}{'' if seconds == size else 's'}"


def timed_out(seconds: float) -> str:
    return f"it passed its timeout of {duration_in_words(seconds)}"


def parse_zone(name: str) -> tzinfo:
    """With no name, the machine's own."""
    if not (name := name.strip()):
        return _own_zone()
    try:
        return ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        if name.upper() == "UTC":
            return UTC
        meant = closest(name, available_timezones(), 0.5)
    if meant and meant.lower() == name.lower():
        return ZoneInfo(meant)
    cure = f'did you mean "{meant}"?' if meant else "write a name such as Europe/Berlin"
    raise UsageError(f'the time zone "{name}" is unknown; {cure}')


def _own_zone() -> tzinfo:
    from tzlocal import get_localzone

    try:
        return get_localzone()
    except (LookupError, ValueError, OSError):
        if not time.daylight:  # As with TZ=CST-8.
            return timezone(timedelta(seconds=-time.timezone))
        raise UsageError(
            "this machine's time zone is unclear; name a time zone, or set TZ as in Europe/Berlin"
        ) from None
