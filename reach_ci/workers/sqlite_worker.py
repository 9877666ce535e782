"""Work off the queue of a SQLite store on threads of this process. Several processes may do so at once."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from reach_ci.core.deadline import Deadline
from reach_ci.runs.request import new_run_id
from reach_ci.store import queued_runs
from reach_ci.store.database import Store
from reach_ci.store.errors import StoreError
from reach_ci.workers.perform import perform
from reach_ci.workers.queue import stored_name

_LOOK_SECONDS = 0.2
_RECOVER_SECONDS = 2.0
_PAUSE_SECONDS = 1.0

_log = logging.getLogger(__name__)


class LocalWorker:
    """It holds a lock while it lives, and names that lock on each queued run that it takes.

    Once `draining` is cancelled it takes no more, and cancelling `stop` hands back those under way.
    """

    def __init__(self, store: Store, concurrency: int, draining: Deadline, stop: Deadline) -> None:
        self._store = store
        self._concurrency = concurrency
        self._draining = draining
        self._stop = stop
        self._queue = stored_name(store, "")
        self._name = f"worker-{new_run_id()}"
        self._threads: list[threading.Thread] = []
        self._busy: set[str] = set()
        self._woken = threading.Event()
        self._has_erased = False
        self._recovered_at = self._forgot_at = -_RECOVER_SECONDS

    def wake(self) -> None:
        self._woken.set()

    @contextmanager
    def working(self) -> Iterator[None]:
        """Leaving it waits for `draining`, and then for the queued runs under way."""
        try:
            with self._store.locks.hold(self._name, self._stop):
                self._tell_of_other_queues()
                dispatcher = threading.Thread(target=self._dispatch, daemon=True)
                dispatcher.start()
                yield
                dispatcher.join()
                for thread in self._threads:
                    thread.join()
                self._store.forget_erased()
        finally:
            self._store.locks.discard(self._name)

    def _tell_of_other_queues(self) -> None:
        for (status, folder), number in queued_runs.pending(self._store).items():
            if folder != self._queue:
                _log.warning("%s tasks are %s that only a server started in %s takes", number, status, folder)

    def _dispatch(self) -> None:
        while not self._draining.cancelled_by:
            self._woken.clear()
            try:
                self._tidy()
                self._take()
            except StoreError as error:
                _log.error("No task can be started: %s", error)
                time.sleep(_PAUSE_SECONDS)
            self._woken.wait(_LOOK_SECONDS)

    def _tidy(self) -> None:
        now = time.monotonic()
        if now - self._recovered_at >= _RECOVER_SECONDS:
            self._recovered_at = now
            for owner in queued_runs.owners(self._store):
                with self._store.explaining():
                    is_dead = not self._store.locks.is_held(owner)
                if is_dead:
                    queued_runs.take_from(self._store, owner)
                    self._store.locks.discard(owner)
        # It syncs the disk, so queued runs that end close together share one.
        if self._has_erased and now - self._forgot_at >= _LOOK_SECONDS:
            self._has_erased = False
            self._store.forget_erased()
            self._forgot_at = time.monotonic()

    def _take(self) -> None:
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        for run_id in queued_runs.claim(self._store, self._queue, self._name, self._concurrency - len(self._busy)):
            self._busy.add(run_id)
            thread = threading.Thread(target=self._work, args=(run_id,), daemon=True)
            try:
                thread.start()
                self._threads.append(thread)
            except RuntimeError:
                _log.error("Task %s waits, because the system allows no more threads; lower --concurrency", run_id)
                self._busy.discard(run_id)
                queued_runs.put_back(self._store, run_id)

    def _work(self, run_id: str) -> None:
        try:
            while not self._stop.cancelled_by:
                try:
                    status = perform(self._store, run_id, self._stop)
                except StoreError as error:
                    _log.error("Task %s waits for the store: %s", run_id, error)
                    time.sleep(_PAUSE_SECONDS)
                else:
                    _log.log(logging.WARNING if status == "failed" else logging.INFO, "Task %s: %s", run_id, status)
                    return
        finally:
            self._has_erased = True
            self._busy.discard(run_id)
            self.wake()
