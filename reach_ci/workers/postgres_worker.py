"""A worker: Procrastinate hands out the entries and keeps the heartbeats, and each run has a thread."""

import asyncio
import logging
import math
import os
import signal
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import procrastinate
import psycopg
from procrastinate.exceptions import ConnectorException
from procrastinate.worker import Worker as Fetcher

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ReachError, TimedOut
from reach_ci.core.events import Event, Message, Say
from reach_ci.core.text import count
from reach_ci.redaction.redactor import Redactor
from reach_ci.store.errors import StoreError
from reach_ci.store.leases import LEASE_SECONDS, RECOVERY_SECONDS
from reach_ci.store.postgres import PostgresStore
from reach_ci.workers import alive
from reach_ci.workers.connector import PatientConnector
from reach_ci.workers.perform import in_words, perform
from reach_ci.workers.postgres_queue import ENTRY_NAME, queue_name

_BEAT_SECONDS = 1
# Early enough for its steps to be gone before others may take its runs.
_CUT_OFF_SECONDS = LEASE_SECONDS - 4
_HAND_BACK_SECONDS = 8
_PAUSE_AFTER_ERROR = 5
# A starting worker deletes the rows of those that were silent for this long, which must outlast any outage.
_FORGET_SECONDS = 7 * 86_400


class _HandedBack(Exception):
    """Procrastinate puts an entry that raises back on its queue."""


class Worker:
    def __init__(
        self, store: PostgresStore, queues: Sequence[str], concurrency: int, grace: float, alive_file: Path, say: Say
    ) -> None:
        self._store = store
        self._queues = queues
        self._grace = grace
        self._alive_file = alive_file
        self._say = say
        self._threads = ThreadPoolExecutor(concurrency)
        self._stop = Deadline()
        self._is_stopping = False
        self._active: dict[Deadline, int | None] = {}
        self._unclaimed: set[int | None] = set()
        self._settled = 0.0  # The last trouble whose effects were looked for.
        self._connector = PatientConnector(store.server.parameters, say)
        self._app = procrastinate.App(connector=self._connector)
        self._app.task(name=ENTRY_NAME, pass_context=True, retry=True)(self._do)
        self._fetcher: Any = Fetcher(
            self._app,
            queues=[queue_name(queue) for queue in queues],
            concurrency=concurrency,
            fetch_job_polling_interval=_BEAT_SECONDS,
            delete_jobs="always",
            install_signal_handlers=False,
            stalled_worker_timeout=_FORGET_SECONDS,
        )

    def run(self) -> None:
        """Until SIGTERM or SIGINT."""
        self._store.patience = math.inf  # A step that has finished must be recorded, however long that takes.
        for name in ("procrastinate", "psycopg"):
            logging.getLogger(name).addHandler(logging.NullHandler())
        try:
            asyncio.run(self._work())
        except (ConnectorException, psycopg.Error) as error:
            why = str(error.__cause__ or error).partition("\n")[0]
            raise ReachError(f"cannot use the queue in {self._store.label} ({why}); see the database's log") from None
        finally:
            self._stop.cancel("the worker's failure")
            with suppress(OSError):
                self._alive_file.unlink()

    async def _work(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._on_signal, number.name)
        async with self._app.open_async():
            if self._is_stopping:
                return
            self._say("INFO", f"Taking tasks from {', '.join(self._queues)} in {self._store.label}")
            loops = [
                asyncio.create_task(each) for each in (self._fetcher.run(), self._watch(), self._look_after_entries())
            ]
            done, _ = await asyncio.wait(loops, return_when=asyncio.FIRST_COMPLETED)
            self._stop.cancel("the worker's failure")  # After an orderly stop, no run is left.
            for each in loops:
                each.cancel()
            await asyncio.wait(loops)
            done.pop().result()

    async def _do(self, context: procrastinate.JobContext, task_id: str) -> None:
        run_id = task_id  # The keyword is stored in the queue.

        def relay(event: Event) -> None:
            if isinstance(event, Message):
                self._say("DEBUG" if event.level == "INFO" else event.level, f"Task {run_id}: {event.text}")

        stop = self._stop.within(math.inf)
        self._active[stop] = context.job.id
        self._say("INFO", f"Task {run_id} started")
        try:
            loop = asyncio.get_running_loop()
            status = await loop.run_in_executor(self._threads, perform, self._store, run_id, stop, relay)
        except Exception as error:
            self._say("ERROR", f"Task {run_id}: {in_words(error, Redactor())}")
            await asyncio.sleep(0 if stop.cancelled_by else _PAUSE_AFTER_ERROR)
            status = "queued"
        finally:
            del self._active[stop]
        self._say("INFO", f"Task {run_id} {'was handed back' if status == 'queued' else f'ended: {status}'}")
        if status == "queued":
            raise _HandedBack

    def _on_signal(self, name: str) -> None:
        """A second signal does not wait for the grace period."""
        if self._is_stopping:
            self._hand_back(name)
            return
        self._is_stopping = True
        self._say("INFO", f"Stopping; up to {self._grace:g} s for {count(len(self._active), 'task')} to finish")
        self._fetcher.stop()
        asyncio.get_running_loop().call_later(self._grace, self._hand_back, name)

    def _hand_back(self, cause: str) -> None:
        def give_up() -> None:
            self._say("ERROR", "Could not hand back in time; other workers will take over what is left")
            os._exit(1)  # Threads that wait for the database would hold up any other way out.

        self._stop.cancel(cause)
        asyncio.get_running_loop().call_later(_HAND_BACK_SECONDS, give_up)

    async def _watch(self) -> None:
        """This never waits for the database."""
        while True:
            with suppress(OSError):  # The probe then says so.
                alive.touch(self._alive_file)
            if self._is_stopping and not (self._active or self._stop.cancelled_by):
                self._hand_back("the worker's stop")  # In an outage, an idle one need not sit out the grace period.
            if self._store.locks.silent_for > _CUT_OFF_SECONDS:
                for stop in self._active:
                    stop.cancel("the loss of touch with the database")
            await asyncio.sleep(_BEAT_SECONDS / 2)

    async def _look_after_entries(self) -> None:
        while True:
            await asyncio.sleep(_BEAT_SECONDS)
            if (worker_id := self._fetcher.worker_id) is not None:
                # Procrastinate stops its own beat as soon as it is told to stop, while our runs go on.
                await self._app.job_manager.update_heartbeat(worker_id)
                await self._return_unclaimed(worker_id)
                await self._take_over()

    async def _return_unclaimed(self, worker_id: int) -> None:
        """If the answer to a fetch was lost, the entry is ours and we never heard. One that just ended looks alike."""
        troubled_at = self._connector.troubled_at
        if not self._is_calm or self._settled == troubled_at:
            self._unclaimed = set()
            return
        ours = await self._app.job_manager.list_jobs_async(status="doing", worker_id=worker_id)
        idle = [entry for entry in ours if entry.id not in self._active.values()]
        for entry in (each for each in idle if each.id in self._unclaimed):
            await self._app.job_manager.retry_job(entry)
        self._unclaimed = {entry.id for entry in idle} - self._unclaimed
        if not idle:
            self._settled = troubled_at

    @property
    def _is_calm(self) -> bool:
        """After an outage every heartbeat is old, so each worker gets time to beat again."""
        return time.monotonic() - self._connector.troubled_at > RECOVERY_SECONDS

    async def _take_over(self) -> None:
        manager = self._app.job_manager
        if not (await manager.get_stalled_jobs(seconds_since_heartbeat=LEASE_SECONDS) and self._is_calm):
            return
        # One worker at a time, or the second would put back an entry that a third has just taken.
        turn = self._store.locks.hold("take-over", Deadline(0))
        try:
            await asyncio.to_thread(turn.__enter__)
        except (TimedOut, StoreError):
            return
        try:
            for entry in await manager.get_stalled_jobs(seconds_since_heartbeat=LEASE_SECONDS):
                if self._is_calm:
                    run_id = entry.task_kwargs["task_id"]
                    self._say("WARNING", f"Task {run_id} is queued again, because its worker has gone silent")
                    await manager.retry_job(entry)
        finally:
            await asyncio.to_thread(turn.__exit__, None, None, None)
