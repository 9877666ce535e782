"""Bounded fan-out on threads."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def parallel_map(function: Callable[[T], R], items: Sequence[T], limit: int) -> list[R]:
    """Results in the order of `items`. After an exception no more start, and it is raised once the rest end."""
    results: dict[int, R] = {}
    errors: list[BaseException] = []
    queue = iter(range(len(items)))

    def work() -> None:
        while not errors and (index := next(queue, None)) is not None:
            try:
                results[index] = function(items[index])
            except BaseException as error:
                errors.append(error)

    # Daemons, unlike an executor's threads, cannot hold up the exit of a run that gave up on them.
    helpers = [threading.Thread(target=work, daemon=True) for _ in range(min(limit, len(items)) - 1)]
    for helper in helpers:
        helper.start()
    work()
    for helper in helpers:
        helper.join()
    if errors:
        raise errors[0]
    return [results[index] for index in range(len(items))]
