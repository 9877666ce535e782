"""Small operations on text that messages and readers share."""

import os
from collections.abc import Iterable, Sequence

_LONGEST_NAME = 100
_MOST_COMPARED = 200


def printable_path(name: str | bytes) -> str:
    """A file's name need not be UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")


def clip(text: str, limit: int) -> str:
    """Shorten from the middle. Redact first: a secret that is cut in two is no longer recognised."""
    if len(text) <= limit:
        return text
    return f"{text[: limit * 2 // 3]} … {text[-(limit // 3 - 3) :]}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def byte_size(size: float) -> str:
    from humanize import naturalsize

    in_its_unit = size / 1024 ** (max(int(size).bit_length() - 1, 0) // 10)
    return naturalsize(size, binary=True, format="%.0f" if in_its_unit >= 100 else "%.1f").replace("Byte", "byte")


def closest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    from bisect import bisect
    from difflib import get_close_matches

    by_lower_case = {choice.lower(): choice for choice in choices if len(choice) <= _LONGEST_NAME}
    names = sorted(by_lower_case)
    # Comparing is slow, so among thousands only those that start alike are tried.
    start = max(0, min(bisect(names, word.lower()) - _MOST_COMPARED // 2, len(names) - _MOST_COMPARED))
    matches = get_close_matches(word[: 4 * _LONGEST_NAME].lower(), names[start : start + _MOST_COMPARED], 1, cutoff)
    return by_lower_case[matches[0]] if matches else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """The cure for a name that is not among `choices`."""
    names = sorted(choices)
    if match := closest(word, names):
        return f'did you mean "{match}"?'
    return f"choose from {clip(', '.join(names), 400)}" if names else "none is defined"


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """The rows as lines whose cells stand below each other."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, cells, widths)).rstrip() for cells in rows]
