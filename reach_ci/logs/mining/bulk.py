"""Work on the lines of a whole block, with no step in Python for those that are not wanted."""

from collections.abc import Container, Iterable, Sequence, Set
from itertools import compress, count
from typing import Any, TypeVar

T = TypeVar("T")
S = TypeVar("S", bound=Sequence[Any])


def places_of(wanted: Container[T], items: Iterable[T]) -> list[int]:
    return list(compress(count(), map(wanted.__contains__, items)))


def places_among(wanted: Set[T], distinct: Set[T], items: Sequence[T]) -> Sequence[int]:
    """For a caller who knows the `distinct` items. Often all or none are wanted."""
    return range(len(items)) if wanted == distinct else places_of(wanted, items) if wanted else ()


def picked(items: S, places: Sequence[int]) -> S | list[Any]:
    """`places` are in order, each once. If they are all, the items are not copied."""
    return items if len(places) == len(items) else [items[at] for at in places]


def put(items: list[T], places: Sequence[int], values: Iterable[T]) -> None:
    if len(places) == len(items):
        items[:] = values
    else:
        for at, value in zip(places, values, strict=True):
            items[at] = value
