"""Where a tick's run takes place: in a process of ours or, with a shared store, on a worker."""

from collections.abc import Callable, Iterator
from typing import Protocol

from msgspec import structs

from reach_ci.core.durations import timed_out
from reach_ci.runs.request import new_run_id
from reach_ci.scheduler.forks import Forks
from reach_ci.scheduler.launcher_protocol import Ended, Run
from reach_ci.scheduler.schedule import Schedule
from reach_ci.store import history, queued_runs, ticks
from reach_ci.store.database import Store
from reach_ci.store.ticks import Tick
from reach_ci.workers.perform import ATTEMPT_LIMIT
from reach_ci.workers.queue import submit


class Runner(Protocol):
    def start(self, schedule: Schedule, tick: Tick) -> Tick | None:
        """The running tick, or None if another scheduler was first."""

    def ended_unheard(self) -> Iterator[tuple[Tick, Ended]]:
        """The running ticks, of any scheduler, that only the store says have ended."""


class InProcesses:
    def __init__(self, store: Store, forks: Callable[[], Forks]) -> None:
        self._store = store
        self._forks = forks

    def start(self, schedule: Schedule, tick: Tick) -> Tick | None:
        forks, run_id = self._forks(), new_run_id()
        if started := ticks.start(self._store, tick, run_id, forks.owner):
            request = structs.replace(schedule.request, run_id=run_id)
            forks.order(Run(run_id, schedule.timeout, schedule.folder, request))
        return started

    def ended_unheard(self) -> Iterator[tuple[Tick, Ended]]:
        store = self._store
        running = ticks.running(store)
        with store.explaining():
            dead = {owner for owner in {tick.owner for tick in running} if owner and not store.locks.is_held(owner)}
        if not dead:
            return
        history.mark_crashed(store)
        for tick in (each for each in running if each.owner in dead):
            row = history.exactly(store, tick.run or "")
            # A run is in the history before its first step, so one that is not there has done nothing.
            if row is None:
                ticks.put_back(store, tick)
            elif row["status"] in ("ok", "failed"):
                yield tick, Ended(row["id"], row["status"], "; ".join(history.result_of(store, row).errors))
            else:
                yield tick, Ended(row["id"], "crashed", "its scheduler was killed", was_killed=True)
        for owner in dead:
            store.locks.discard(owner)


class OnWorkers:
    """A worker that dies is taken over by another, so a tick ends only when its task does."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def start(self, schedule: Schedule, tick: Tick) -> Tick | None:
        request = structs.replace(schedule.request, run_id=new_run_id())
        with self._store.transaction():
            if started := ticks.start(self._store, tick, request.run_id, ""):
                submit(self._store, request, queue=schedule.queue, timeout=schedule.timeout)
        return started

    def ended_unheard(self) -> Iterator[tuple[Tick, Ended]]:
        for tick in ticks.without_a_live_task(self._store):
            task = queued_runs.find(self._store, tick.run or "")
            yield tick, self._end_of(task) if task else Ended(tick.run or "", "crashed", "its task is gone")

    def _end_of(self, task: queued_runs.Task) -> Ended:
        if task.status == "ok":
            return Ended(task.id, "ok")
        if task.attempts > ATTEMPT_LIMIT:
            return Ended(task.id, "crashed", task.error, was_killed=True)
        row = history.exactly(self._store, task.id)
        broke_off = not (row and row["result"])
        if task.timeout and task.timed_out:
            return Ended(task.id, "timeout", f"{timed_out(task.timeout)}; {task.error}", broke_off=broke_off)
        return Ended(task.id, "failed", task.error, broke_off=broke_off)
