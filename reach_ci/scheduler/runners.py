"""Where a tick's run takes place: in a process of ours or, with a shared store, on a worker."""

from collections.abc import Callable, Iterator
from typing import Protocol

from msgspec import structs

from reach_ci.alerts.store_trouble import hand_back
from reach_ci.core.durations import timed_out
from reach_ci.runs.request import RunRequest, new_run_id
from reach_ci.scheduler.forks import Forks
from reach_ci.scheduler.launcher_protocol import Ended, StartRun
from reach_ci.scheduler.schedule import Schedule
from reach_ci.store import history, queued_runs, schedules, ticks
from reach_ci.store.database import Store
from reach_ci.store.ticks import Tick
from reach_ci.workers.perform import ATTEMPT_LIMIT
from reach_ci.workers.queue import submit


def request_of(store: Store, schedule: Schedule) -> RunRequest:
    return structs.replace(schedule.request, name=schedules.job_name(store, schedule.id))


class TickRunner(Protocol):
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
            request = structs.replace(request_of(self._store, schedule), run_id=run_id)
            forks.order(StartRun(run_id, schedule.timeout, schedule.folder, request))
        return started

    def ended_unheard(self) -> Iterator[tuple[Tick, Ended]]:
        store = self._store
        running = ticks.running(store)
        with store.explaining():
            dead = {owner for owner in {tick.owner for tick in running} if owner and not store.locks.is_held(owner)}
        if not dead:
            return
        hand_back(store)  # A run that went on without the store may have ended well.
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
    """A worker that dies is taken over by another, so a tick ends only when its queued run does."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def start(self, schedule: Schedule, tick: Tick) -> Tick | None:
        request = structs.replace(request_of(self._store, schedule), run_id=new_run_id())
        with self._store.transaction():
            if started := ticks.start(self._store, tick, request.run_id, ""):
                submit(self._store, request, queue=schedule.queue, timeout=schedule.timeout)
        return started

    def ended_unheard(self) -> Iterator[tuple[Tick, Ended]]:
        for tick in ticks.without_a_live_queued_run(self._store):
            queued_run = queued_runs.find(self._store, tick.run or "")
            yield tick, self._end_of(queued_run) if queued_run else Ended(tick.run or "", "crashed", "its task is gone")

    def _end_of(self, queued_run: queued_runs.QueuedRun) -> Ended:
        if queued_run.status == "ok":
            return Ended(queued_run.id, "ok")
        if queued_run.attempts > ATTEMPT_LIMIT:
            return Ended(queued_run.id, "crashed", queued_run.error, was_killed=True)
        row = history.exactly(self._store, queued_run.id)
        broke_off = not (row and history.steps(self._store, row["id"]))
        if queued_run.timeout and queued_run.timed_out:
            return Ended(
                queued_run.id, "timeout", f"{timed_out(queued_run.timeout)}; {queued_run.error}", broke_off=broke_off
            )
        return Ended(queued_run.id, "failed", queued_run.error, broke_off=broke_off)
