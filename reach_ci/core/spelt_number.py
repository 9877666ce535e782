"""Numbers such as 3.10, which may be versions: they count as numbers, and stand in text as they were written."""

import re
from typing import Any


class SpeltNumber(float):
    def __init__(self, spelling: str) -> None:
        self._spelling = spelling

    def __str__(self) -> str:
        return self._spelling


def spelt(value: Any, spelling: object) -> Any:
    """`value` is what was read from `spelling`."""
    loses_a_zero = (
        type(value) is float and isinstance(spelling, str) and re.fullmatch(r"(?:0|[1-9][0-9]*)\.[0-9]+0", spelling)
    )
    return SpeltNumber(str(spelling)) if loses_a_zero else value


def unspelt(value: Any) -> Any:
    """For msgspec, which takes only plain numbers."""
    if type(value) is dict:
        return {key: unspelt(entry) for key, entry in value.items()}
    if type(value) is list:
        return [unspelt(item) for item in value]
    return float(value) if type(value) is SpeltNumber else value
