"""A line's own time. One with no zone is local, and one with no year is the latest that is not in the future."""

import re
import time
from datetime import UTC, datetime, timedelta

from reach_ci.logs.parsing.lazy import lazy

MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")

_NAME = f"(?P<month>{'|'.join(MONTHS)})"
_CLOCK = r"(?P<hour>\d\d?)[:.](?P<minute>\d\d?)[:.](?P<second>\d\d?)(?:[.,]\d+)?"
_ZONE = r"(?: ?(?P<zone>Z|UTC|GMT|[+-]\d\d:?\d\d))?"
_FORMS = [
    lazy(form.encode())
    for form in (
        rf"(?P<year>[12]\d\d\d)[-/.]?(?P<month>\d\d)[-/.]?(?P<day>\d\d)[T _-]{_CLOCK}{_ZONE}",
        rf"(?P<day>\d\d|\d(?=-))[-/ ]{_NAME}[-/ ](?P<year>\d{{4}})(?:::?| ){_CLOCK}{_ZONE}",
        rf"{_NAME} +(?P<day>\d\d?),? (?:\d{{4}} )?{_CLOCK}(?: (?P<year>20\d\d)\b)?",
        r"^(?P<epoch>1\d{9})",
        r'(?:"(?:ts|time|timestamp|__REALTIME_TIMESTAMP)" ?: ?"?|t(?<!\wt)(?:s|ime)=|audit\()(?P<epoch>1\d{9})',
        rf"^\[?(?P<month>\d\d)/(?P<day>\d\d)/(?P<year>\d{{4}}),? {_CLOCK}",
        rf"^(?P<year>\d\d)/(?P<month>\d\d)/(?P<day>\d\d) {_CLOCK}",
        r"^(?P<year>\d\d)(?P<month>\d\d)(?P<day>\d\d) (?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d) ",
        rf"^[\[IWEF]?(?P<month>\d\d)[-./]?(?P<day>\d\d) {_CLOCK}",
    )
]
_DIGIT = re.compile(rb"\d")
_HEADER_BYTES = 100
_FIELD = lazy(rb'(?:"(?:@?timestamp|time|ts|t|@t|asctime|__REALTIME_TIMESTAMP)" ?:| (?:time|ts)=)')
_DAY = 86_400


def time_of(line: bytes, now: float) -> float | None:
    """Only the header or a time field counts: a date further on is one that the message talks about."""
    field = _FIELD.search(line) if b'"' in line or b"=" in line else None
    for part in (line[field.start() : field.end() + 50] if field else b"", line[:_HEADER_BYTES]):
        if part and (match := _earliest(part)):
            return _seconds(match.groupdict(), now)
    return None


def _earliest(part: bytes) -> re.Match[bytes] | None:
    if not _DIGIT.search(part):
        return None
    for form in _FORMS:
        if at_the_start := form.match(part):
            return at_the_start
    return min(filter(None, [form.search(part) for form in _FORMS]), key=re.Match.start, default=None)


def _seconds(parts: dict[str, bytes], now: float) -> float | None:
    if "epoch" in parts:
        return float(parts["epoch"])
    name = parts["month"].decode()
    month = MONTHS.index(name) + 1 if name in MONTHS else int(name)
    day, hour, minute, second = map(int, (parts["day"], parts["hour"], parts["minute"], parts["second"]))
    if not (1 <= month <= 12 and 1 <= day <= 31 and hour < 24):
        return None
    zone = parts.get("zone")
    offset = int(zone[:3]) * 3600 + int(zone[:1] + zone[-2:]) * 60 if zone and not zone.isalpha() else 0

    def in_year(year: int) -> float:
        # `time.mktime` would look for the zone's file each time.
        start = datetime(year, month, 1, hour, tzinfo=UTC if zone else None)
        return (start + timedelta(day - 1, minute * 60 + second - offset)).timestamp()

    if year := parts.get("year"):
        number = int(year) + 2000 * (len(year) == 2)
        return in_year(number) if 1970 <= number < 2200 else None
    this_year = time.localtime(now).tm_year
    return moment if (moment := in_year(this_year)) <= now + _DAY else in_year(this_year - 1)
