"""One server process's runs and tasks, from its start to its orderly end."""

import asyncio
import logging
import math
import multiprocessing
import os
import signal
import threading
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager
from types import FrameType

from fastapi.concurrency import run_in_threadpool

from reach_ci.core.deadline import Deadline
from reach_ci.core.events import Event, Message
from reach_ci.redaction.redactor import Redactor
from reach_ci.runs.request import RunRequest
from reach_ci.runs.run import run
from reach_ci.server import answers
from reach_ci.server.answers import RequestRefused
from reach_ci.server.exposed import Exposed
from reach_ci.server.lookout import looking_out
from reach_ci.server.serve_options import Options
from reach_ci.store import queued_runs
from reach_ci.store.database import Store
from reach_ci.workers.perform import in_words
from reach_ci.workers.queue import QueueFull, submit
from reach_ci.workers.sqlite_worker import LocalWorker

SECONDS_TO_STOP = 5

_ENDING = "the server's shutdown"

_log = logging.getLogger(__name__)


class ServerLifecycle:
    """`draining` is cancelled when the process is told to end, and the runs' deadline a grace period later."""

    def __init__(self, options: Options, exposed: Exposed, store: Store) -> None:
        self.options = options
        self.exposed = exposed
        self.store = store
        self.draining = Deadline()
        self._stop = Deadline()
        self._threads = ThreadPoolExecutor(options.concurrency)
        self._running = 0
        self._worker = None if store.is_shared else LocalWorker(store, options.concurrency, self.draining, self._stop)

    @asynccontextmanager
    async def lifespan(self, _app: object) -> AsyncIterator[None]:
        self._drain_on_signals()
        if parent := multiprocessing.parent_process():
            threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
        with ExitStack() as cleanup:
            cleanup.callback(self._threads.shutdown)
            cleanup.enter_context(looking_out(self.store))
            if self._worker:
                cleanup.enter_context(self._worker.working())
            yield
            self.draining.cancel(_ENDING)
            await run_in_threadpool(cleanup.close)

    def _drain_on_signals(self) -> None:
        """uvicorn tells an application only once every connection has closed, and ours wait for runs."""
        loop = asyncio.get_running_loop()
        stop_listening = signal.getsignal(signal.SIGTERM)
        assert callable(stop_listening)

        def handle(number: int, frame: FrameType | None) -> None:
            # A second SIGTERM is no impatience: a supervisor passes on what its whole group has already had.
            grace = 0 if number == signal.SIGINT and self.draining.cancelled_by else self.options.grace
            self.draining.cancel(_ENDING)
            if not loop.is_closed():
                loop.call_soon_threadsafe(loop.call_later, grace, self._stop.cancel, _ENDING)
            stop_listening(signal.SIGTERM, frame)

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, handle)

    async def run(self, body: bytes) -> answers.RunAnswer:
        if self._running >= self.options.concurrency:
            raise RequestRefused(
                429, f"{self._running} runs are under way, which is the limit; try again, or use /tasks"
            )
        self._running += 1
        try:
            if self.options.queue:
                return await self._run_elsewhere(body)
            return await asyncio.wrap_future(self._threads.submit(self._run_here, body))
        finally:
            self._running -= 1

    def _run_here(self, body: bytes) -> answers.RunAnswer:
        request = self.exposed.admit(body)
        redactor = Redactor()

        def listener(event: Event) -> None:
            if isinstance(event, Message):
                _log.log(logging.DEBUG if event.level in ("DEBUG", "INFO") else logging.WARNING, "%s", event.text)

        try:
            result = run(request, redactor, self._stop.within(self.options.timeout or math.inf), listener, self.store)
        except Exception as error:
            result = answers.without_steps(request.run_id, request.recipe, in_words(error, redactor))
        if result.errors:
            _log.warning("Run %s failed: %s", result.run_id, result.errors[0])
        return answers.run_answer(result)

    async def _run_elsewhere(self, body: bytes) -> answers.RunAnswer:
        task_id = await run_in_threadpool(self.submit, body)
        patience = Deadline(self.options.timeout or math.inf)
        while not (result := (await run_in_threadpool(self.queued_run, task_id)).result):
            if self._stop.cancelled_by or not patience.remaining:
                raise RequestRefused(503, f"no worker has finished the run yet; follow it at /tasks/{task_id}")
            await asyncio.sleep(0.1)
        return result

    def submit(self, body: bytes) -> str:
        return self.queue(self.exposed.admit(body))

    def queue(self, request: RunRequest, lane: str = "") -> str:
        options = self.options
        try:
            task_id = submit(
                self.store, request, queue=options.queue, timeout=options.timeout, limit=options.max_queued, lane=lane
            )
        except QueueFull:
            raise RequestRefused(429, f"the queue is at its limit of {options.max_queued:,}; try again later") from None
        if self._worker:
            self._worker.wake()
        return task_id

    def find(self, task_id: str) -> queued_runs.QueuedRun:
        if task_id.isprintable() and (queued_run := queued_runs.find(self.store, task_id)):
            return queued_run
        raise RequestRefused(404, "there is no such task; one that has ended is kept as long as the history")

    def queued_run(self, task_id: str) -> answers.TaskAnswer:
        return answers.task_answer(self.store, self.find(task_id))


def _end_with(supervisor: multiprocessing.process.BaseProcess) -> None:
    """If it was killed, its workers would hold the port for ever."""
    supervisor.join()
    os.kill(os.getpid(), signal.SIGTERM)
