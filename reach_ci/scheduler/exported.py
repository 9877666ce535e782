"""The command that cron or systemd runs for a schedule. It reads the timetable itself, so it holds no secret."""

import os
import re
import sys
from datetime import UTC
from pathlib import Path
from typing import NamedTuple

from reach_ci.config.environment import REFERENCE
from reach_ci.config.models import PROVIDERS
from reach_ci.config.settings import Settings
from reach_ci.core.errors import UsageError
from reach_ci.scheduler.schedule import Schedule
from reach_ci.scheduler.timetable import Timetable
from reach_ci.scheduler.timing import Cron, Every

_CARRIED = ("TZ", "AGENT_REACH_MODEL", "AGENT_REACH_HOST")
# A URL may hold a password, so these are never written out.
_OURS = ("AGENT_REACH_API_KEY", "AGENT_REACH_BASE_URL", "AGENT_REACH_DATABASE_URL")
_DAY = 86_400


class ExportedCommand(NamedTuple):
    """`lacking` names the variables that it needs, and that only the present environment has."""

    schedule: Schedule
    environment: dict[str, str]
    command: list[str]
    lacking: list[str]


def invocations(timetable: Timetable) -> list[ExportedCommand]:
    settings = timetable.settings
    script = Path(sys.executable).with_name("agent-reach")
    program = [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "reach_ci"]
    path = [each for each in dict.fromkeys(os.get_exec_path()) if os.path.isabs(each) and os.path.isdir(each)]
    environment = {
        "PATH": os.pathsep.join(path),
        "HOME": str(Path.home()),
        "AGENT_REACH_HOME": os.path.abspath(settings.environment.home),
    } | {name: os.environ[name] for name in _CARRIED if os.environ.get(name)}
    only_here = {name for name, value in os.environ.items() if value} - {*environment, *settings.environment.dotenv}
    shared = _read_by_every_run(settings)
    found = []
    for schedule in timetable.schedules.values():
        command = [*program, *_arguments(schedule)]
        if re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", "".join([str(schedule.folder), *environment.values(), *command])):
            raise UsageError(f"{schedule.name}: a path holds a control character or is not UTF-8; rename it")
        lacking = (shared | _read_by(schedule, settings)) & only_here
        found.append(ExportedCommand(schedule, environment, command, sorted(lacking)))
    return found


def _arguments(schedule: Schedule) -> list[str]:
    arguments = ["schedule", "fire", schedule.name, "--quiet"]
    if schedule.request.settings_file:
        arguments += ["--settings", str(schedule.request.settings_file)]
    for folder in schedule.request.python_path:
        arguments += ["--python-path", str(folder)]
    return arguments


def _read_by_every_run(settings: Settings) -> set[str]:
    names = set(_OURS)
    for endpoint in settings.endpoints():
        names.update(PROVIDERS[endpoint.provider].key_variables)
    for part in settings.timetables:
        names |= _variables_in([part.document.data.get(key) for key in ("llm", "agent", "review", "history")])
    return names


def _read_by(schedule: Schedule, settings: Settings) -> set[str]:
    to = schedule.request.to
    parts = filter(None, [schedule.entry, *map(settings.destinations.get, to), settings.smtp if to else None])
    declared = schedule.declared_vars
    return {*_variables_in([part.data for part in parts]), *declared, *map(str.upper, declared)}


def _variables_in(data: object) -> set[str]:
    return {name for escaped, name, _ in re.findall(REFERENCE, str(data)) if not escaped}


def as_cron(timing: Every) -> Cron | None:
    """The same ticks, if fields can say them."""
    minutes, hours = timing.seconds / 60, timing.seconds / 3600
    if minutes.is_integer() and minutes < 60 and 60 % minutes == 0:
        return Cron(f"*/{minutes:.0f} * * * *", UTC)
    if hours.is_integer() and 24 % hours == 0:
        return Cron(f"0 */{hours:.0f} * * *" if hours < 24 else "0 0 * * *", UTC)
    return Cron("0 0 * * 4", UTC) if timing.seconds == 7 * _DAY else None  # The epoch was a Thursday.


def cure_for(invocation: ExportedCommand) -> str:
    schedule, lacking = invocation.schedule, ", ".join(invocation.lacking)
    return f"{schedule.name} will not see {lacking} from this shell; set that in {schedule.folder / '.env'}"
