"""`schedule run`: claim each tick as it comes due, for as long as we are let."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from reach_ci.core.durations import rough_duration
from reach_ci.core.text import count
from reach_ci.scheduler import claims
from reach_ci.scheduler.alerting import leave_contacts, of_missed, still_untold
from reach_ci.scheduler.main_loop import POLL_SECONDS, Loop, collect_orphans
from reach_ci.scheduler.output import Output
from reach_ci.scheduler.reloading import Reloader
from reach_ci.scheduler.schedule import Schedule
from reach_ci.scheduler.tick_store import TickStore
from reach_ci.scheduler.timer import Timer
from reach_ci.scheduler.timetable import Timetable
from reach_ci.scheduler.zones import local_time
from reach_ci.store import history, schedules, ticks
from reach_ci.store.database import Store

# A tick this fresh at our start is not missed: another scheduler may be about to claim it.
_FRESH_SECONDS = 0.5
_SECONDS_BETWEEN_PRUNES = 3600


class SchedulerService:
    def __init__(
        self,
        tick_store: TickStore,
        timetable: Timetable,
        load: Callable[[], Timetable],
        concurrency: int,
        output: Output,
    ) -> None:
        self._tick_store = tick_store
        self._adopted_in: Store | None = None
        self._knows_of_the_jump = False
        self._timetable = timetable
        self._say = output.say
        self._loop = Loop(tick_store, timetable, concurrency, output)
        self._dispatcher = self._loop.dispatcher
        self._reloader = Reloader(timetable, load, output.say)
        self._timer = Timer(self._loop.inbox.put)
        self._reloaded: Timetable | None = None
        self._is_seen_alive = True
        self._awake_since = self._polled_at = self._pruned_at = -math.inf

    @property
    def _store(self) -> Store:
        return self._tick_store.current

    def run(self, grace: float, alive_file: Path | None) -> None:
        with self._loop.running(grace), closing(self._timer):
            if not self._store.is_shared:
                self._dispatcher.forks()
            self._awake_since = time.time() - _FRESH_SECONDS
            with self._loop.riding_out_trouble():
                self._adopt(self._timetable)
            self._say("INFO", f"Running {count(len(self._timetable.schedules), 'schedule')}")
            while not self._loop.stop_signals:
                wake_at = math.inf
                with self._loop.riding_out_trouble():
                    if self._adopted_in is not self._store:
                        self._adopt(self._timetable)
                    if self._loop.hung_up or time.monotonic() - self._polled_at >= POLL_SECONDS:
                        self._poll(alive_file)
                    wake_at = self._turn()
                self._loop.wait(wake_at - time.time())
        self._say("INFO", "Stopped")

    def _turn(self) -> float:
        self._dispatcher.record()
        if rung := self._loop.rung:
            self._dispatcher.look_for_ends()  # A run that is dead or done overlaps with none.
            self._claim([each for each in self._timetable.schedules.values() if each.timing in rung])
            rung.clear()
        return self._dispatcher.start_ready()

    def _claim(self, due: Sequence[Schedule]) -> None:
        for tick in claims.claim(self._store, due, time.time(), self._awake_since, self._warn_of_the_jump):
            schedule = self._timetable.schedules[tick.schedule]
            if tick.status == "missed":
                self._say("WARNING", f"{schedule.name}: missed: {tick.detail}")
                self._dispatcher.tell(schedule, of_missed(tick))
            elif tick.status == "skipped":
                when = local_time(tick.due, schedule.timing.zone)
                self._say("WARNING", f"{schedule.name}: skipped the tick of {when}: {tick.detail}")

    def _warn_of_the_jump(self, seconds: float) -> None:
        if not self._knows_of_the_jump:
            what = "Intervals go on from now; a fixed time that has run within 3 hours of this is not repeated"
            self._say("WARNING", f"The clock has jumped back by {rough_duration(seconds)}. {what}")
        self._knows_of_the_jump = True

    def _poll(self, alive_file: Path | None) -> None:
        self._polled_at = time.monotonic()
        if alive_file:
            self._show_life(alive_file)
        collect_orphans()
        if self._dispatcher.go_back_to_the_store():
            self._say("INFO", "The scheduler is working again")
        if self._timer.follow_the_clock():
            self._knows_of_the_jump = False
            self._loop.rung |= {each.timing for each in self._timetable.schedules.values()}
            self._awake_since = min(self._awake_since, time.time())
        asked, self._loop.hung_up = self._loop.hung_up, False
        self._reloaded = self._reloader.poll(asked=asked) or self._reloaded
        self._dispatcher.record()
        self._dispatcher.look_for_ends()
        if self._reloaded:
            self._claim(list(self._timetable.schedules.values()))  # What was due until now is the old timetable's.
            self._adopt(self._reloaded)
            self._reloaded = None
            self._say("INFO", f"Reloaded the timetable: {count(len(self._timetable.schedules), 'schedule')}")
        self._dispatcher.drain(looks_out=not self._loop.rung)  # A tick that is about to be claimed is not overdue.
        if time.monotonic() - self._pruned_at > _SECONDS_BETWEEN_PRUNES:
            ticks.prune(self._store, history.oldest_kept(self._store, self._timetable.settings.history.keep_days))
            self._pruned_at = time.monotonic()

    def _show_life(self, file: Path) -> None:
        try:
            file.touch()
            self._is_seen_alive = True
        except OSError as error:
            if self._is_seen_alive:
                self._say("WARNING", f"Cannot touch {file} ({error.strerror}), so its probe will fail; ticks go on")
            self._is_seen_alive = False

    def _adopt(self, timetable: Timetable) -> None:
        claims.register(self._store, timetable.schedules.values(), time.time())
        leave_contacts(self._store, timetable)
        known = schedules.of_sources(self._store, timetable.origins) | self._timetable.schedules.keys()
        for removed in known - timetable.schedules.keys():
            schedules.retire(self._store, removed)
        self._timetable = timetable
        self._dispatcher.use(timetable)
        timings = {each.timing for each in timetable.schedules.values()}
        self._timer.set(timings)
        self._loop.rung |= timings
        if self._adopted_in is not self._store:
            for schedule in still_untold(self._store, timetable.schedules.values()):
                self._dispatcher.tell(schedule, None)
        self._adopted_in = self._store
