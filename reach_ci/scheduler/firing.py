"""`schedule fire`: one tick of one schedule, for which cron, systemd or a person is the timer."""

import math
import time
from contextlib import closing

from reach_ci.scheduler import claims
from reach_ci.scheduler.alerting import leave_contacts
from reach_ci.scheduler.main_loop import Loop
from reach_ci.scheduler.output import Output
from reach_ci.scheduler.schedule import Schedule
from reach_ci.scheduler.tick_store import TickStore
from reach_ci.scheduler.timetable import Timetable
from reach_ci.store import ticks
from reach_ci.store.database import Store
from reach_ci.store.errors import StoreError
from reach_ci.store.ticks import Tick


def fire(timetable: Timetable, schedule: Schedule, output: Output) -> Tick:
    """The tick as it stands at the end. Any earlier ones that wait are run first."""
    timetable = timetable._replace(schedules={schedule.id: schedule})
    warning = "This tick is not recorded, and may overlap another"
    with closing(TickStore(timetable.settings.environment, output.say, warning)) as tick_store:
        loop = Loop(tick_store, timetable, 1, output)
        try:
            return _run_one(tick_store.current, loop, timetable, output)
        except StoreError as error:
            if loop.dispatcher.has_started_a_run or not tick_store.fall_back(error, ()):
                raise
        return _run_one(tick_store.current, Loop(tick_store, timetable, 1, output), timetable, output)


def _run_one(store: Store, loop: Loop, timetable: Timetable, output: Output) -> Tick:
    [schedule] = timetable.schedules.values()
    dispatcher = loop.dispatcher
    with loop.running(grace=0):
        dispatcher.look_for_ends()
        tick = claims.claim_now(store, schedule, time.time())
        leave_contacts(store, timetable)
        if tick.status == "skipped":
            # One that a stopped scheduler left waiting would otherwise be in the way for ever.
            tick = next((each for each in ticks.next_in_line(store) if each.schedule == schedule.id), tick)
            if tick.status == "waiting" and not schedule.jitter:
                ticks.hasten(store, tick)
        while (tick.status in ("waiting", "running") or dispatcher.is_busy) and not loop.stop_signals:
            loop.wait((dispatcher.start_ready() if tick.status == "waiting" else math.inf) - time.time())
            dispatcher.record()
            dispatcher.look_for_ends()
            tick = ticks.find(store, tick.schedule, tick.due) or tick._replace(status="skipped")
        ticks.withdraw(store, tick.schedule, "it was stopped before it started", tick.due)
    tick = ticks.find(store, tick.schedule, tick.due) or tick
    if not tick.run or tick.run != dispatcher.last_told:
        output.say(
            "INFO" if tick.status == "ok" else "ERROR", f"{schedule.name}: {tick.status}: {tick.detail}".rstrip(": ")
        )
    return tick
