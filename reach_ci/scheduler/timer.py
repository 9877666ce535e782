"""APScheduler as an alarm clock. It only says which timings are due: what then runs is decided from the store."""

import time
from collections.abc import Callable, Collection
from datetime import UTC, datetime

from apscheduler.executors.debug import DebugExecutor
from apscheduler.job import Job
from apscheduler.schedulers.background import BackgroundScheduler

from reach_ci.scheduler.timing import Timing
from reach_ci.scheduler.trigger import ScheduleTrigger

_JUMP_SECONDS = 1.0


class _FromNow(ScheduleTrigger):
    """APScheduler would list every time that has passed: millions, where a clock starts in 1970 and is then set."""

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return super().get_next_fire_time(max(previous_fire_time or now, now), now)


class Timer:
    """One alarm serves all the schedules with one timing. `ring` is called on the timer's thread, and must not wait."""

    def __init__(self, ring: Callable[[Timing], None]) -> None:
        self._ring = ring
        self._alarms: dict[Timing, Job] = {}
        self._clock_offset = time.time() - time.monotonic()
        # By default, an alarm that is a second late is dropped. This executor calls it in place.
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={"default": DebugExecutor()},
            job_defaults={"misfire_grace_time": None, "coalesce": True},
        )
        self._scheduler.start()

    def set(self, timings: Collection[Timing]) -> None:
        for timing in self._alarms.keys() - timings:
            self._alarms.pop(timing).remove()
        for timing in set(timings) - self._alarms.keys():
            self._alarms[timing] = self._scheduler.add_job(self._ring, _FromNow(timing), [timing])

    def follow_the_clock(self) -> bool:
        """Whether the clock was set or the machine slept, which a wait that is under way does not notice."""
        before, self._clock_offset = self._clock_offset, time.time() - time.monotonic()
        if abs(self._clock_offset - before) < _JUMP_SECONDS:
            return False
        for alarm in self._alarms.values():
            alarm.modify(next_run_time=alarm.trigger.get_next_fire_time(None, datetime.now(UTC)))
        return True

    def close(self) -> None:
        self._scheduler.shutdown()
