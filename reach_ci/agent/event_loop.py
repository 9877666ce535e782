"""Await users' coroutines from threads, so that one that blocks holds up no other.

They share one loop, since an async client works only on the loop that first used it. Only a call that another is
keeping from that loop gets one of its own.
"""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any

from reach_ci.core.deadline import POLL_SECONDS, Deadline

_LONGEST_STALL = 2.0
_CHECKS_PER_STALL = 4


class _SharedLoop:
    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self.calls: set[_Call] = set()
        self._asked_at: float | None = None
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    def stalled_for(self) -> float:
        """How long the loop has left a sign of life unanswered."""
        if (asked_at := self._asked_at) is None:
            asked_at = self._asked_at = time.monotonic()
            self.loop.call_soon_threadsafe(setattr, self, "_asked_at", None)
        return time.monotonic() - asked_at


class _Call:
    def __init__(self, awaitable: Awaitable[Any], shared: _SharedLoop) -> None:
        self._shared = shared
        self._task: asyncio.Task[Any] | None = None
        self._taken = threading.Lock()
        self.future: Future[Any] = asyncio.run_coroutine_threadsafe(self._run(awaitable), shared.loop)

    async def _run(self, awaitable: Awaitable[Any]) -> Any:
        if not self.take():
            return None
        self._task = asyncio.current_task()
        self._shared.calls.add(self)
        try:
            return await _contained(awaitable)
        finally:
            self._shared.calls.discard(self)

    def take(self) -> bool:
        """True for whichever comes first: the loop that starts the call, or the thread that takes it back."""
        return self._taken.acquire(blocking=False)

    def is_held_up(self, seconds: float) -> bool:
        if self._shared.stalled_for() < seconds:
            return False
        is_alone = self._shared.calls == {self}
        return not is_alone and (self._task is None or asyncio.current_task(self._shared.loop) is not self._task)


_starting = threading.Lock()
_shared: list[_SharedLoop] = []


async def _contained(awaitable: Awaitable[Any]) -> Any:
    try:
        return await awaitable
    except (SystemExit, KeyboardInterrupt) as error:  # These would end the loop that all tools share.
        raise RuntimeError(f"it ended with {error!r}") from None


def _on_its_own_loop(awaitable: Awaitable[Any], deadline: Deadline | None) -> Any:
    try:
        return asyncio.run(asyncio.wait_for(_contained(awaitable), deadline.remaining if deadline else None))
    finally:
        if deadline:
            deadline.check()


def awaited(
    awaitable: Awaitable[Any],
    deadline: Deadline | None,
    on_start: Callable[[Callable[[], object]], object],
    again: Callable[[], Awaitable[Any]] | None,
) -> Any:
    """`on_start` gets the function that cancels it. `again` makes the call anew, if that can do no harm."""
    with _starting:
        _shared[:] = _shared or [_SharedLoop()]
    call = _Call(awaitable, _shared[0])
    on_start(call.future.cancel)
    patience = min(deadline.remaining / 4, _LONGEST_STALL) if deadline else _LONGEST_STALL
    while not (wait([call.future], max(patience / _CHECKS_PER_STALL, POLL_SECONDS)).done or call.future.cancelled()):
        if not call.is_held_up(patience):
            continue
        if call.take():
            return _on_its_own_loop(awaitable, deadline)
        if again:
            with suppress(Exception):  # Its client may be tied to the shared loop, where the first call still waits.
                return _on_its_own_loop(again(), deadline)
            again = None
    return call.future.result()
