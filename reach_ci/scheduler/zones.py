"""Time zones: those that are named, the machine's own, and how two differ."""

import time
from bisect import bisect_right
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache, partial
from itertools import pairwise
from zoneinfo import ZoneInfo, available_timezones

from reach_ci.core.errors import UsageError
from reach_ci.core.text import clip, closest

_DAY = 86_400

_known_names = cache(available_timezones)


def local_time(instant: float, zone: tzinfo) -> str:
    return datetime.fromtimestamp(instant // 1, zone).isoformat()


def parse_zone(name: str) -> tzinfo:
    """With no name, the machine's own."""
    if not (name := clip(name.strip(), 80)):
        return _own_zone()
    try:
        return ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        if name.upper() == "UTC":
            return UTC
        meant = closest(name, _known_names(), 0.5)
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


def system_zone() -> tzinfo:
    """A daemon's, which the TZ of a shell does not change."""
    try:
        with open("/etc/localtime", "rb") as file:
            return ZoneInfo.from_file(file, key="this machine's time zone")
    except (OSError, ValueError):
        return UTC


@cache
def forward_changes(zone: tzinfo, years: int) -> list[tuple[int, int]]:
    """The instant of each coming change that leaves times out, and how many seconds it leaves out."""
    today = int(time.time()) // _DAY * _DAY
    daily = {day: _offset(zone, day) for day in range(today, today + years * 366 * _DAY, _DAY)}
    return [
        (day + bisect_right(range(day, following), daily[day], key=partial(_offset, zone)), jump)
        for day, following in pairwise(daily)
        if (jump := daily[following] - daily[day]) > 0
    ]


def _offset(zone: tzinfo, instant: int) -> int:
    return int((datetime.fromtimestamp(instant, zone).utcoffset() or timedelta()).total_seconds())


@cache
def shifts(one: tzinfo, other: tzinfo) -> frozenset[int]:
    """By how many seconds their clocks differ in the next two years."""

    def offsets(instant: int) -> list[int]:
        return [_offset(one, instant), _offset(other, instant)]

    now = int(time.time())
    daily = {day: offsets(day) for day in range(now, now + 2 * 366 * _DAY, _DAY)}
    # Two zones may change on one day, but hours apart.
    changing = [day for day, following in pairwise(daily) if daily[day] != daily[following]]
    closer = [offsets(instant) for day in changing for instant in range(day, day + _DAY, 900)]
    return frozenset(first - second for first, second in (*daily.values(), *closer))
