"""`schedule next`: an expression's coming times."""

import time
from datetime import datetime, tzinfo
from itertools import islice

from reach_ci.core.errors import UsageError
from reach_ci.core.text import clip
from reach_ci.scheduler.timing import parse_timing
from reach_ci.scheduler.zones import local_time, parse_zone


def next_times(expression: str, zone_name: str, after: str | None, count: int) -> list[str]:
    zone = parse_zone(zone_name)
    timing = parse_timing(expression, zone)
    try:
        start = _instant(after, zone) if after else time.time()
        return [local_time(each, zone) for each in islice(timing.after(start), count)]
    except (OverflowError, ValueError):
        raise UsageError("the calendar has only the years 1 to 9999; change --after or --count") from None


def _instant(text: str, zone: tzinfo) -> float:
    try:
        given = datetime.fromisoformat(text.strip().upper())
    except ValueError:
        raise UsageError(f'--after: "{clip(text, 80)}" is no time; write it as in 2030-01-31T08:00:00+01:00') from None
    return (given if given.tzinfo else given.replace(tzinfo=zone)).timestamp()
