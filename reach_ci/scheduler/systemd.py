"""A timetable as a service and a timer for each schedule."""

import os
import pwd
import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import groupby

from cronsim import CronSim

from reach_ci.core.errors import FileFaults
from reach_ci.core.records import fingerprint
from reach_ci.scheduler.exported import ExportedCommand, as_cron
from reach_ci.scheduler.schedule import Schedule
from reach_ci.scheduler.timing import Cron, Every
from reach_ci.scheduler.zones import forward_changes

_YEARS_AHEAD = 20
_WEEKDAYS = ("Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat")


def units(entries: list[ExportedCommand]) -> dict[str, str]:
    """The text of each file, by its name."""
    files = {}
    for invocation in entries:
        schedule = invocation.schedule
        plain = re.sub(r"[^A-Za-z0-9_.-]+", "-", schedule.name)
        stem = (
            f"reach-{plain}" if plain == schedule.name else f"reach-{plain.strip('-')}-{fingerprint(schedule.name)[:6]}"
        )
        files[f"{stem}.service"] = "\n".join([*_service(invocation), ""])
        files[f"{stem}.timer"] = "\n".join([*_timer(schedule), ""])
    return files


def _service(invocation: ExportedCommand) -> list[str]:
    user = str(os.getuid())
    with suppress(KeyError):
        user = pwd.getpwuid(os.getuid()).pw_name
    program, *arguments = invocation.command
    return [
        "[Unit]",
        _description(invocation.schedule),
        "Wants=network-online.target",
        "After=network-online.target",
        "StartLimitIntervalSec=0",
        "",
        "[Service]",
        "Type=oneshot",
        f"User={user}",
        f"WorkingDirectory={str(invocation.schedule.folder).replace('%', '%%')}/",
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in invocation.environment.items()),
        f"ExecStart={' '.join([_quoted(program), *(_quoted(each.replace('$', '$$')) for each in arguments)])}",
        "KillMode=mixed",
    ]


def _description(schedule: Schedule) -> str:
    return f"Description=reach-ci schedule {schedule.name.replace('%', '%%')}"


def _quoted(word: str) -> str:
    escaped = re.sub(r'["\\]', r"\\\g<0>", word).replace("%", "%%")
    return word if re.fullmatch(r"[\w/=:.,+-]+", word) else f'"{escaped}"'


def _timer(schedule: Schedule) -> list[str]:
    return [
        *("[Unit]", f"{_description(schedule)}: {schedule.timing}", ""),
        *("[Timer]", *_when(schedule), "AccuracySec=1s", ""),
        *("[Install]", "WantedBy=timers.target"),
    ]


def _when(schedule: Schedule) -> list[str]:
    timing = schedule.timing
    if isinstance(timing, Every):
        if not (even := as_cron(timing)):
            return [f"OnActiveSec={timing.seconds}", f"OnUnitActiveSec={timing.seconds}"]
        timing = even
    if re.fullmatch("local|UTC[+-].*", str(timing.zone)):
        raise FileFaults([schedule.fault("cron", "systemd needs this machine's zone by name; add a timezone")])
    if "lw" in timing.expression or not (events := calendar(timing)):
        raise FileFaults([schedule.fault("cron", "systemd cannot say these days; use `schedule run`")])
    return [*(f"OnCalendar={each}" for each in events), f"Persistent={str(schedule.catch_up != 'none').lower()}"]


def calendar(cron: Cron) -> list[str]:
    """Events of which any one fires it: systemd joins weekday and day with "and", where cron may mean "or"."""
    fields = cron.fields
    numbered = {day for day in fields.days if day > 0}
    days = [f"-{_values(numbered, 31)}"] if numbered else []
    days += ["~01"] if CronSim.LAST in fields.days else []
    whole = {day % 7 for day in fields.weekdays if isinstance(day, int)}
    names = "" if len(whole) == 7 else ",".join(_WEEKDAYS[day] for day in sorted(whole))
    weeks = [(names, "-*")] if whole else []
    for day, nth in sorted(each for each in fields.weekdays if isinstance(each, tuple)):
        within = "~07/1" if nth == CronSim.LAST else f"-{nth * 7 - 6:02}..{min(nth * 7, 31):02}"
        weeks.append((_WEEKDAYS[day % 7], within))
    if not fields.day_and:
        dates = [("", each) for each in days] + weeks
    elif days == ["-*"]:
        dates = weeks
    elif weeks == [(names, "-*")]:
        dates = [(names, each) for each in days]
    else:
        return []
    time = f"{_values(fields.hours, 24)}:{_values(fields.minutes, 60)}:00 {cron.zone}"
    events = [f"{weekday} *-{_values(fields.months, 12)}{day} {time}".strip() for weekday, day in dates]
    return events and events + _left_out(cron, fields.hours)


def _left_out(cron: Cron, hours: Collection[int]) -> list[str]:
    """systemd passes over a fixed time that a clock change leaves out, so each such change is an event of its own."""
    events = []
    for instant, seconds in [] if cron.follows_the_clock else forward_changes(cron.zone, _YEARS_AHEAD):
        last_shown = datetime.fromtimestamp(instant - 1, cron.zone).replace(tzinfo=None)
        is_near = any((hour - last_shown.hour) % 24 <= seconds // 3600 + 1 for hour in hours)  # Asking cronsim is slow.
        if is_near and next(CronSim(cron.expression, last_shown), datetime.max) <= last_shown + timedelta(
            seconds=seconds
        ):
            events.append(f"{datetime.fromtimestamp(instant, UTC):%Y-%m-%d %H:%M:%S} UTC")
    return events


def _values(values: Collection[int], all_of_them: int) -> str:
    if len(values) == all_of_them:
        return "*"
    runs = [[value for _, value in run] for _, run in groupby(enumerate(sorted(values)), lambda at: at[1] - at[0])]
    return ",".join(f"{run[0]:02}..{run[-1]:02}" if run[1:] else f"{run[0]:02}" for run in runs)
