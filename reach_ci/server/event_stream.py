"""A task's progress as server-sent events. They are read from the store, so the task may run anywhere."""

import asyncio
import time
from collections.abc import AsyncIterator

import msgspec
from fastapi.concurrency import run_in_threadpool

from reach_ci.server.answers import task_answer
from reach_ci.server.lifecycle import ServerLifecycle
from reach_ci.store import queued_runs

_BATCH = 500
_SHORTEST_PAUSE = 0.05
_LONGEST_PAUSE = 0.5
# Proxies cut a connection that is silent for long.
_KEEP_ALIVE_SECONDS = 15


async def stream(service: ServerLifecycle, task_id: str, after: int) -> AsyncIterator[str]:
    """It closes after `end`. If the server is stopping it closes sooner, and a client reconnects."""
    yield "retry: 1000\n\n"
    pause, spoke = _SHORTEST_PAUSE, time.monotonic()
    while True:
        events, end = await run_in_threadpool(_read, service, task_id, after)
        if events:
            yield "".join(f"id: {each.number}\nevent: {each.kind}\ndata: {each.data}\n\n" for each in events)
            after, pause, spoke = events[-1].number, _SHORTEST_PAUSE, time.monotonic()
        if end:
            yield f"event: end\ndata: {end}\n\n"
        if end or service.draining.cancelled_by:
            return
        if time.monotonic() - spoke > _KEEP_ALIVE_SECONDS:
            yield ": waiting\n\n"
            spoke = time.monotonic()
        await asyncio.sleep(pause if len(events) < _BATCH else 0)
        pause = min(pause * 1.5, _LONGEST_PAUSE)


def _read(service: ServerLifecycle, task_id: str, after: int) -> tuple[list[queued_runs.QueuedRunEvent], str]:
    queued_run = service.find(task_id)  # First, so that no event can come between the last that is read and the end.
    events = queued_runs.events(service.store, task_id, after, _BATCH)
    if queued_run.finished is None or len(events) == _BATCH:
        return events, ""
    return events, msgspec.json.encode(task_answer(service.store, queued_run)).decode()
