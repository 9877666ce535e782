"""One schedule: from its entry in a settings file to a checked record."""

import re
from collections.abc import Callable, Iterable
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from reach_ci.config.environment import literal
from reach_ci.config.schema import ScheduleSection
from reach_ci.config.settings_file import Unread
from reach_ci.core.durations import parse_duration
from reach_ci.core.errors import Fault, FileFaults, UsageError
from reach_ci.core.spelt_number import SpeltNumber, spelt
from reach_ci.delivery.target import is_web_address
from reach_ci.runs.request import RunRequest, checked_job_name
from reach_ci.scheduler import command
from reach_ci.scheduler.timing import Cron, Timing, parse_cron, parse_every
from reach_ci.scheduler.zones import parse_zone

T = TypeVar("T")


class Schedule(NamedTuple):
    """`id` names it in the store. It runs in `folder`, and `entry` is where it was written.

    `origin` is its `source` file as the store knows it. `declared_vars` may come from the environment.
    """

    id: str
    name: str
    timing: Timing
    request: RunRequest
    overlap: str
    catch_up: str
    catch_up_window: float
    timeout: float
    jitter: float
    queue: str
    folder: Path
    source: str
    entry: Unread
    origin: str = ""
    declared_vars: frozenset[str] = frozenset()

    def fault(self, key: str, message: str) -> Fault:
        return self.entry.document.fault_at((*self.entry.path, key), message)


def read_schedule(entry: Unread, source: str, folder: Path, settings_file: Path | None) -> Schedule:
    """Raises every fault of the entry. The `id` and `origin` are left to the timetable."""
    section = command.left_to_the_shell(entry).read(ScheduleSection)
    faults: list[Fault] = []

    def fault(key: str, message: str) -> None:
        faults.append(entry.document.fault_at((*entry.path, key) if key else entry.path, message))

    def parsed(key: str, parse: Callable[[str], T], default: str) -> T:
        try:
            return parse(getattr(section, key) or default)
        except UsageError as error:
            if key == "timezone" and not section.timezone:
                raise
            fault(key, str(error))
            return parse(default)

    if bool(section.recipe) == bool(section.command):
        fault("", "it needs a recipe, as in recipe: disk-check, or a command, and not both")
    elif section.command and not section.name.strip():
        fault("", "a command needs a name, as in name: backup")
    for key in (key for key in command.KEYS if getattr(section, key) and not section.command):
        fault(key, "counts only with command; give a recipe its values under vars")
    name = section.name.strip() or Path(section.recipe).stem
    try:
        checked_job_name(name)
    except UsageError as error:
        fault("name", str(error))
    if bool(section.cron) == bool(section.every):
        fault("", 'it needs either cron, as in "0 8 * * *", or every, as in 15m, and not both')
    zone = parsed("timezone", parse_zone, "UTC" if section.timezone else "")
    timing: Timing
    if section.cron:
        timing = parsed("cron", lambda text: parse_cron(text, zone), "@yearly")
    else:
        timing = parsed("every", lambda text: parse_every(text, zone), "365d")
    if not (timeout := parsed("timeout", parse_duration, "1h")):
        fault("timeout", "must be more than 0")
    jitter = parsed("jitter", parse_duration, "0")
    if jitter and ticks_come_within(jitter, timing):
        fault("jitter", "must be shorter than the time between two ticks")
    window = parsed("catch_up_window", parse_duration, "1d")
    if section.catch_up_window and section.catch_up != "all":
        fault("catch_up_window", "counts only with catch_up: all; add that, or remove this")
    if section.ping and not is_web_address(section.ping.strip()):
        fault("ping", "needs a URL that starts with https://")
    if faults:
        raise FileFaults(faults)
    values = entry.document.respelt(section.vars, (*entry.path, "vars"), _whole)
    request = RunRequest(
        recipe=section.recipe or command.RECIPE,
        vars=values | (command.command_vars(section, entry, name) if section.command else {}),
        to=_destinations(section, entry),
        ping=literal(section.ping),
        settings_file=settings_file,
        step_timeout=timeout,
    )
    policies = (section.overlap, section.catch_up, window, timeout, jitter)
    return Schedule("", name, timing, request, *policies, section.queue.strip(), folder, source, entry)


def ticks_come_within(seconds: float, timing: Timing) -> bool:
    if isinstance(timing, Cron):
        # Walking the ticks is slow, and a jitter is mostly shorter than any step between the minutes.
        minutes = sorted(timing.fields.minutes)
        if seconds < 60 * _shortest_step([*minutes, minutes[0] + 60]):
            return False
    return _shortest_step(islice(timing.after(0), 100)) <= seconds


def _shortest_step(values: Iterable[float]) -> float:
    return min(later - earlier for earlier, later in pairwise(values))


def _whole(value: Any, spelling: Any) -> Any:
    """3.10 goes to the run as text, as it would with `--var`."""
    return spelling if isinstance(spelt(value, spelling), SpeltNumber) else value


def _destinations(section: ScheduleSection, entry: Unread) -> tuple[str, ...]:
    """A run reads `${NAME}` in KIND=URL itself. That keeps a secret out of the store, but is not for a stranger's."""

    def listed(value: Any) -> list[str]:
        return [str(each) for each in (value if isinstance(value, list) else [value])]

    return tuple(
        written
        if re.match(r"\w+=", written) and "${" in written and not entry.variables().are_withheld
        else literal(read)
        for written, read in zip(listed(entry.data.get("to")), listed(section.to), strict=False)
        if read
    )
