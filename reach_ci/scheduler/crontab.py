"""A timetable as lines for `crontab -e`."""

import re
import shlex
from datetime import tzinfo

from reach_ci.core.errors import Fault, FileFaults, UsageError
from reach_ci.scheduler.exported import ExportedCommand, as_cron
from reach_ci.scheduler.schedule import Schedule
from reach_ci.scheduler.timing import Cron
from reach_ci.scheduler.zones import shifts

_COMMAND_LIMIT = 990  # Debian's cron refuses a command of 1,000 bytes.
_LAST_VALUES = (59, 23, 31, 12, 7)
_OTHER_WAYS = "or use `schedule export systemd` or `schedule run`"


def crontab(entries: list[ExportedCommand], cron_zone: tzinfo) -> str:
    """Raises for every schedule that cron would run at other times."""
    lines, faults = [], list[Fault]()
    for invocation in entries:
        schedule = invocation.schedule
        try:
            lines += [f"# {schedule.name}: {schedule.timing}", f"{_fields(schedule, cron_zone)} {_command(invocation)}"]
        except UsageError as error:
            key = "cron" if isinstance(schedule.timing, Cron) else "every"
            faults.append(schedule.fault(key, f"{error}, {_OTHER_WAYS}"))
    if faults:
        raise FileFaults(faults)
    return "".join(f"{line}\n" for line in lines)


def _fields(schedule: Schedule, cron_zone: tzinfo) -> str:
    timing = schedule.timing if isinstance(schedule.timing, Cron) else as_cron(schedule.timing)
    if timing is None:
        raise UsageError(
            "cron can repeat only whole minutes that divide an hour, or hours that divide a day; change it"
        )
    fields = timing.expression.split()
    if re.search(r"#|(?<!u)l", timing.expression):  # The L of jul is none.
        raise UsageError("cron does not know L and #; change the expression")
    # Nobody minds at which minute an interval falls, as long as it is kept.
    if timing is schedule.timing and not _same_ticks(timing, cron_zone):
        raise UsageError(
            f"cron would run it by {cron_zone}, not by {timing.zone}; write the time for cron's zone,"
            " name that zone with --cron-timezone if it is another"
        )
    # Debian's cron wants a range before a step.
    return " ".join(
        re.sub(r"(^|,)(\w+)/", rf"\1\2-{last}/", field) for field, last in zip(fields, _LAST_VALUES, strict=True)
    )


def _same_ticks(timing: Cron, zone: tzinfo) -> bool:
    differences = shifts(timing.zone, zone)
    if differences == {0}:
        return True
    minutes = timing.fields.minutes
    is_hourly = timing.expression.split()[1:] == ["*"] * 4
    return is_hourly and all({(minute + each // 60) % 60 for minute in minutes} == minutes for each in differences)


def _command(invocation: ExportedCommand) -> str:
    variables = [f"{name}={quoted(value)}" for name, value in invocation.environment.items()]
    line = f"cd {quoted(str(invocation.schedule.folder))} && {' '.join([*variables, *map(quoted, invocation.command)])}"
    if len(line.encode()) > _COMMAND_LIMIT:
        raise UsageError(f"its line passes cron's limit of {_COMMAND_LIMIT} bytes; export it with a shorter PATH")
    return line


def quoted(word: str) -> str:
    """Cron takes % for a line break and \\\\ for \\. Written so, a word is the same with or without cron's reading."""
    pieces = re.split(r"(%)|(?<=\\)", word)
    return "".join(r"\%" if piece == "%" else shlex.quote(piece) for piece in pieces if piece) or "''"
