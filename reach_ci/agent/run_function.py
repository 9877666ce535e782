"""Run a user's function, sync or async, against a deadline."""

import inspect
from collections.abc import Callable, Iterator
from contextvars import Context as Variables
from itertools import islice
from typing import Any

from reach_ci.core.deadline import Deadline

_MOST_ITEMS = 100_000


def settled(
    result: Any,
    deadline: Deadline | None = None,
    on_start: Callable[[Callable[[], object]], object] = lambda _: None,
    again: Callable[[], Any] | None = None,
) -> Any:
    """The result of a call, which is awaited if it must be."""
    if not inspect.isawaitable(result):
        return result
    from reach_ci.agent.event_loop import awaited

    return awaited(result, deadline, on_start, again)


def run_until(
    deadline: Deadline, function: Callable[[], Any], variables: Variables, grace: float, *, is_repeatable: bool
) -> Any:
    """At the deadline a coroutine is cancelled. A plain function can only be left behind."""
    cancellers: list[Callable[[], object]] = []

    def work() -> Any:
        result = settled(function(), deadline, cancellers.append, function if is_repeatable else None)
        return (
            list(islice(result, _MOST_ITEMS)) + ["(cut off)" for _ in islice(result, 1)]
            if isinstance(result, Iterator)
            else result
        )

    try:
        return deadline.wait_for(lambda: variables.copy().run(work), grace)
    finally:
        for cancel in cancellers:
            cancel()
