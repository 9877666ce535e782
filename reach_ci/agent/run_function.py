"""Run a user's function, sync or async, against a deadline."""

import inspect
import threading
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from reach_ci.core.deadline import Deadline

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

_MOST_ITEMS = 100_000
_starting = threading.Lock()


@cache
def _event_loop() -> "AbstractEventLoop":
    """One for the process, since an async client that a tool keeps works only on the loop that first used it."""
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def settled(result: Any, on_start: Callable[[Callable[[], object]], object] | None = None) -> Any:
    """The result of a call, which is awaited if it must be. `on_start` gets the function that cancels it."""
    if not inspect.isawaitable(result):
        return result
    import asyncio

    async def awaited() -> Any:
        try:
            return await result
        except (SystemExit, KeyboardInterrupt) as error:  # These would end the loop that all tools share.
            raise RuntimeError(f"it ended with {error!r}") from None

    with _starting:
        future = asyncio.run_coroutine_threadsafe(awaited(), _event_loop())
    if on_start:
        on_start(future.cancel)
    return future.result()


def run_until(deadline: Deadline, function: Callable[[], Any], grace: float) -> Any:
    """At the deadline a coroutine is cancelled. A plain function can only be left behind."""
    cancellers: list[Callable[[], object]] = []

    def work() -> Any:
        result = settled(function(), cancellers.append)
        return (
            list(islice(result, _MOST_ITEMS)) + ["(cut off)" for _ in islice(result, 1)]
            if isinstance(result, Iterator)
            else result
        )

    try:
        return deadline.wait_for(work, grace)
    finally:
        for cancel in cancellers:
            cancel()
