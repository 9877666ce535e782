"""Lengths of time, as in `1h30m`."""

import re

from reach_ci.core.errors import UsageError
from reach_ci.core.text import clip, count

LONGEST_DAYS = 366

_WEEK = 604_800
_UNITS = {"w": _WEEK, "d": 86_400, "h": 3600, "m": 60, "s": 1}
_SPOKEN_UNITS = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1, "milliseconds": 0.001}
_PART = (
    r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?(w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) ?"
)


def _parts(text: str) -> list[tuple[str, str]]:
    """Each number with its unit, or nothing if this is no duration."""
    words = " ".join(text.lower().split())
    if words[-1:].isdigit() and not words.strip("0123456789."):
        words += "s"
    return re.findall(_PART, words) if re.fullmatch(f"(?:{_PART}){{1,{len(_UNITS)}}}", words) else []


def is_duration(text: str) -> bool:
    return bool(_parts(text))


def parse_duration(text: str) -> float:
    if not (parts := _parts(text)):
        raise UsageError(f'"{clip(text, 80)}" is no duration; write it as in 30s, 15m, 1h30m or 2d')
    seconds = round(sum(float(number) * _UNITS[unit[0]] for number, unit in parts), 3)
    if seconds > LONGEST_DAYS * 86_400:
        raise UsageError(f'"{text}" is past the limit of {LONGEST_DAYS} days')
    return float(seconds)


def duration_in_words(seconds: float) -> str:
    """Exactly, in the largest unit that divides it. A schedule's timing is stored and compared in these words."""
    if seconds and seconds % _WEEK == 0:  # humanize knows no weeks.
        return count(int(seconds // _WEEK), "week")
    whole = (unit for unit, size in _SPOKEN_UNITS.items() if size >= 1 and seconds % size == 0)
    return _in_unit(seconds, next(whole, "seconds"), "%.10g")


def rough_duration(seconds: float, decimals: int = 0) -> str:
    """For an age, a forecast or a measurement. Hours and days start at two, as one would be too coarse."""
    fitting = (unit for unit, size in _SPOKEN_UNITS.items() if seconds >= (2 * size if size > 60 else size))
    unit = next(fitting, "milliseconds")
    return _in_unit(max(seconds, 0), unit, f"%.{decimals if seconds >= 1 else 0}f")


def _in_unit(seconds: float, unit: str, number_format: str) -> str:
    from humanize import precisedelta

    larger = [name for name, size in _SPOKEN_UNITS.items() if size > _SPOKEN_UNITS[unit]]
    return precisedelta(seconds, unit, ["years", "months", *larger], number_format)


def timed_out(seconds: float) -> str:
    return f"it passed its timeout of {duration_in_words(seconds)}"
