"""Start the ticks that wait in the store, and record how they end."""

import math
import time
from collections import deque
from collections.abc import Callable

from msgspec import structs

from reach_ci.alerts.crashes import note_crashes
from reach_ci.alerts.overdue import jobs_with_news
from reach_ci.alerts.raising import broken_off
from reach_ci.core.alert_records import Alert
from reach_ci.core.errors import ReachError
from reach_ci.core.events import Level, Message
from reach_ci.runs.request import new_run_id
from reach_ci.scheduler.alerting import raise_for
from reach_ci.scheduler.backoff import Backoff
from reach_ci.scheduler.forks import Forks, Gone, News
from reach_ci.scheduler.launcher_protocol import Alarm, Chore, Drain, Ended, Heard, Keep, Notice, StopAll
from reach_ci.scheduler.output import Output
from reach_ci.scheduler.runners import InProcesses, OnWorkers, TickRunner, request_of
from reach_ci.scheduler.schedule import Schedule
from reach_ci.scheduler.tick_store import TickStore
from reach_ci.scheduler.timetable import Timetable
from reach_ci.store import history, schedules, ticks
from reach_ci.store.backlog import due_addresses
from reach_ci.store.database import Store
from reach_ci.store.errors import StoreError
from reach_ci.store.ticks import Tick

_CHORES_AT_ONCE = 16
_SECONDS_BETWEEN_DRAINS = 5


class Dispatcher:
    """All but `hear` is called on one thread. After a `StoreError`, any method can be called again."""

    def __init__(
        self,
        tick_store: TickStore,
        timetable: Timetable,
        concurrency: int,
        output: Output,
        hear: Callable[[News], None],
    ) -> None:
        self._tick_store = tick_store
        self._has_lock = False
        self._timetable = timetable
        self._concurrency = concurrency
        self._output = output
        self._hear = hear
        self._launcher: Forks | None = None
        self._runs: dict[str, tuple[Schedule, Tick]] = {}
        self._ready: deque[Tick] = deque()
        self._chores: dict[str, Chore] = {}
        self._chores_to_do: deque[Chore] = deque()
        self._unrecorded: list[tuple[Schedule, Tick, Ended]] = []
        self._drained_at = self._looked_out_at = -math.inf
        self._launches = Backoff(1, 60)
        self._drains = Backoff(2 * _SECONDS_BETWEEN_DRAINS, 600)
        self.has_started_a_run = False
        self.last_told: str | None = None

    @property
    def _store(self) -> Store:
        return self._tick_store.current

    @property
    def _runner(self) -> TickRunner:
        return OnWorkers(self._store) if self._store.is_shared else InProcesses(self._store, self.forks)

    def do_without_the_store(self, error: StoreError) -> bool:
        """False if that cannot be done."""
        own = [*self._runs, *(tick.run or "" for _, tick, _ in self._unrecorded)]
        if has_moved := self._tick_store.fall_back(error, own):
            self._ready.clear()
        return has_moved

    def go_back_to_the_store(self) -> bool:
        """The runs of a launcher that holds no lock would be taken for dead there, so they must end first."""
        if not (self._has_lock or not self.is_busy) or not self._tick_store.go_back():
            return False
        if not self._has_lock:
            self.close()
        return True

    @property
    def runs_left(self) -> int:
        return len(self._runs)

    @property
    def is_busy(self) -> bool:
        return bool(self._runs or self._chores or self._chores_to_do or self._unrecorded)

    @property
    def seconds_until_a_launch(self) -> float:
        """A launcher that keeps dying, as after half an upgrade, is started less and less often."""
        return 0 if self._launcher else self._launches.seconds_left

    def forks(self) -> Forks:
        if self._launcher is None:
            self._has_lock = bool(self._tick_store.locks)
            try:
                self._launcher = Forks(self._tick_store.locks, self._hear)
            except (ReachError, OSError):
                self._launches.note(has_worked=False)
                raise
            self.use(self._timetable)
        return self._launcher

    def use(self, timetable: Timetable) -> None:
        self._timetable = timetable
        if self._launcher:
            self._launcher.order(Keep(timetable.contents, timetable.dotenvs))

    def start_ready(self) -> float:
        """When the next tick's jitter is over. A long line is read once, and not again for each run that ends."""
        if not self._store.is_shared and (pause := self.seconds_until_a_launch):
            return time.time() + pause
        while len(self._runs) < self._concurrency:
            ours = self._timetable.schedules
            if not self._ready:
                line, now = [tick for tick in ticks.next_in_line(self._store) if tick.schedule in ours], time.time()
                self._ready += (tick for tick in line if tick.ready <= now)
                if not self._ready:
                    return line[0].ready if line else math.inf
            tick = self._ready.popleft()
            if schedule := ours.get(tick.schedule):
                started = self._runner.start(schedule, tick)
                if started and not self._store.is_shared:
                    self._runs[started.run or ""] = schedule, started
                    self.has_started_a_run = True
        return math.inf

    def take(self, news: News) -> None:
        if isinstance(news, Heard):
            if news.id in self._runs:
                self._output.progress(self._runs[news.id][0].name, news.event)
            elif isinstance(news.event, Message):
                self._output.say(news.event.level, news.event.text)
        elif isinstance(news, Gone):
            if news.owner != (self._launcher and self._launcher.owner):
                return
            if self._store.is_in_memory:  # There, nothing else would find them ended.
                lost = "the process that starts runs was killed"
                self._unrecorded += [
                    (*run, Ended(name, "crashed", lost, was_killed=True)) for name, run in self._runs.items()
                ]
            self._launches.note(has_worked=False)
            when = f" in {pause:.0f} s" if (pause := self._launches.seconds_left) else ""
            self._output.say(
                "ERROR", f"The process that starts runs was killed, and they with it; a new one is started{when}"
            )
            self._chores_to_do += self._chores.values()
            self._runs, self._chores = {}, {}
            self.close()
        else:
            self._take_end(news)

    def _take_end(self, ended: Ended) -> None:
        self._launches.note(has_worked=True)
        if ended.id in self._runs:
            self._unrecorded.append((*self._runs.pop(ended.id), ended))
        elif chore := self._chores.pop(ended.id, None):
            if isinstance(chore, Drain):
                self._drains.note(has_worked=ended.status == "ok")
            if ended.status != "ok":
                self._output.say("WARNING", f"A message could not be sent: {ended.detail}")

    def record(self) -> None:
        while self._unrecorded:
            schedule, tick, ended = self._unrecorded[0]
            self._finish(schedule, tick, ended)
            del self._unrecorded[0]
        self._start_chores()

    def look_for_ends(self) -> None:
        """Another timetable's ticks are left to its scheduler, which knows whom to tell."""
        for tick, ended in self._runner.ended_unheard():
            if schedule := self._timetable.schedules.get(tick.schedule):
                self._finish(schedule, tick, ended)
            elif not schedules.is_current(self._store, tick.schedule):
                ticks.finish(self._store, tick, ended.status, ended.detail)
        self._start_chores()

    def _finish(self, schedule: Schedule, tick: Tick, ended: Ended) -> None:
        store, alert = self._store, None
        if ended.was_killed:
            ended = ended._replace(detail=ended.detail + history.where_it_died(store, ended.id))
        # With the tick's end, so that no kill can come between the two.
        with store.transaction():
            if not ticks.finish(store, tick, ended.status, ended.detail):
                return
            # A run that got as far as its result has put its own messages in the outbox.
            if ended.broke_off or (
                ended.was_killed and not ((row := history.exactly(store, ended.id)) and row["result"])
            ):
                how = ended.status if ended.was_killed else "cannot-start"
                alert = structs.replace(broken_off(how, ended.detail), run=ended.id)
                raise_for(store, schedule, alert)
        if alert:
            self.tell(schedule, alert)
        self.last_told = tick.run
        if ended.report:
            self._output.report(ended.report)
        level: Level = "INFO" if ended.status == "ok" else "ERROR"
        took = f"after {time.time() - (tick.started or 0):.2f} s"
        self._output.say(level, f"{schedule.name}: {ended.status} {took}, run {tick.run}: {ended.detail}".rstrip(": "))
        if ended.was_killed and schedule.request.ping:
            self._chores_to_do.append(Alarm(new_run_id(), schedule.request.ping, ended))
        if ended.was_killed:
            note_crashes(store)

    def tell(self, schedule: Schedule, alert: Alert | None) -> None:
        """The chore raises the alert again, in case it stands only in our memory."""
        if schedule.request.to or (alert and self._store.is_in_memory):
            queue = schedule.queue if self._store.is_shared else None
            self._chores_to_do.append(
                Notice(new_run_id(), schedule.folder, request_of(self._store, schedule), queue, alert)
            )

    def drain(self, *, looks_out: bool) -> None:
        """Send what waits and, if it `looks_out`, tell of jobs that did not run."""
        is_draining = any(isinstance(chore, Drain) for chore in (*self._chores.values(), *self._chores_to_do))
        has_rested = time.monotonic() - self._drained_at > _SECONDS_BETWEEN_DRAINS and not self._drains.seconds_left
        if has_rested and not is_draining and (due_addresses(self._store) or (looks_out and self._has_late_jobs())):
            self._drained_at = time.monotonic()
            self._chores_to_do.append(Drain(new_run_id(), self._timetable.named_file))
            self._start_chores()

    def _has_late_jobs(self) -> bool:
        if time.monotonic() - self._looked_out_at < _SECONDS_BETWEEN_DRAINS:
            return False
        self._looked_out_at = time.monotonic()
        return bool(jobs_with_news(self._store))

    def _start_chores(self) -> None:
        while self._chores_to_do and len(self._chores) < _CHORES_AT_ONCE and not self.seconds_until_a_launch:
            self.forks().order(chore := self._chores_to_do[0])
            self._chores[chore.id] = self._chores_to_do.popleft()

    def stop_runs(self) -> None:
        if self._launcher:
            self._launcher.order(StopAll())

    def close(self) -> None:
        if launcher := self._launcher:
            self._launcher = None
            launcher.close()
