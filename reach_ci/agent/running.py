"""Run a user's function, sync or async, against a deadline."""

import inspect
import threading
from collections.abc import Awaitable, Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from reach_ci.core.deadline import Deadline

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

_starting = threading.Lock()


@cache
def _event_loop() -> "AbstractEventLoop":
    """One for the process, since an async client that a tool keeps works only on the loop that first used it."""
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def run_until(deadline: Deadline, function: Callable[[], Any], grace: float) -> Any:
    """At the deadline a coroutine is cancelled. A plain function can only be left behind."""
    cancellers: list[Callable[[], object]] = []

    async def awaited(pending: Awaitable[Any]) -> Any:
        return await pending

    def work() -> Any:
        if not inspect.isawaitable(result := function()):
            return result
        import asyncio

        with _starting:
            future = asyncio.run_coroutine_threadsafe(awaited(result), _event_loop())
        cancellers.append(future.cancel)
        return future.result()

    try:
        return deadline.wait_for(work, grace)
    finally:
        for cancel in cancellers:
            cancel()
