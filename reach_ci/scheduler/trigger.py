"""Cron's meaning, as a trigger for APScheduler. Its own `from_crontab` counts weekdays from Monday."""

from datetime import UTC, datetime, tzinfo

from apscheduler.triggers.base import BaseTrigger

from reach_ci.scheduler.timing import Timing, parse_timing
from reach_ci.scheduler.zones import parse_zone


class ScheduleTrigger(BaseTrigger):  # type: ignore[misc]
    """`when` is a cron expression, a macro such as `@daily`, or an interval such as `15m`."""

    def __init__(self, when: str | Timing, timezone: str | tzinfo = "") -> None:
        if isinstance(when, str):
            when = parse_timing(when, parse_zone(timezone) if isinstance(timezone, str) else timezone)
        self.timing = when

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        # In UTC, because Python compares two times of one zone by the clock, and so confuses a repeated hour's.
        return datetime.fromtimestamp(next(self.timing.after((previous_fire_time or now).timestamp())), UTC)

    def __str__(self) -> str:
        return str(self.timing)
