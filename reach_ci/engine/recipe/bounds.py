"""The limits that a recipe declares for a var's number."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from reach_ci.engine.recipe.schema import Var


def breach_of(value: Any, declaration: Var) -> str:
    """What the value must be instead. Empty if it is within its `min` and `max`."""
    low, high = declaration.min, declaration.max
    if (low is None and high is None) or (
        _is_number(value) and (-math.inf if low is None else low) <= value <= (math.inf if high is None else high)
    ):
        return ""
    limits = [f"{word} {limit:g}" for word, limit in (("at least", low), ("at most", high)) if limit is not None]
    return f"must be a number of {' and '.join(limits)}"


def disorders(declared: Mapping[str, Var], values: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each var that is above its `not_above`, and why.

    A default never clashes, so one var can be changed alone. Nor does a `max`, which turns a threshold off.
    """
    for name, declaration in declared.items():
        pair = (name, other := declaration.not_above)
        are_set = (_is_number(values.get(each)) and values[each] != declared[each].default for each in pair)
        if other in declared and all(are_set) and values[other] < values[name] != declaration.max:
            yield name, f'{values[name]} is above "{other}", which is {values[other]}; lower it, or raise "{other}"'


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
