"""Lengths of time, as in `1h30m`."""

import re

from reach_ci.core.errors import UsageError
from reach_ci.core.text import clip

LONGEST_DAYS = 366

_UNITS = {"w": ("week", 604_800), "d": ("day", 86_400), "h": ("hour", 3600), "m": ("minute", 60), "s": ("second", 1)}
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
    seconds = round(sum(float(number) * _UNITS[unit[0]][1] for number, unit in parts), 3)
    if seconds > LONGEST_DAYS * 86_400:
        raise UsageError(f'"{text}" is past the limit of {LONGEST_DAYS} days')
    return float(seconds)


def duration_in_words(seconds: float) -> str:
    name, size = next((unit for unit in _UNITS.values() if seconds % unit[1] == 0), _UNITS["s"])
    return f"{seconds / size:.10g} {name}{'' if seconds == size else 's'}"


def timed_out(seconds: float) -> str:
    return f"it passed its timeout of {duration_in_words(seconds)}"
