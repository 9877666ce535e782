"""The command that cron or systemd runs for a schedule. It reads the timetable itself, so it holds no secret."""

import os
import re
import sys
from datetime import UTC
from pathlib import Path
from typing import NamedTuple

from reach_ci.config.models import PROVIDERS
from reach_ci.core.errors import UsageError
from reach_ci.scheduler.schedule import Schedule, variables_in
from reach_ci.scheduler.timetable import Timetable
from reach_ci.scheduler.timing import Cron, Every

_CARRIED = ("TZ", "AGENT_REACH_MODEL", "AGENT_REACH_HOST")
# A URL may hold a password, so these are never written out.
_OURS = ("AGENT_REACH_API_KEY", "AGENT_REACH_BASE_URL", "AGENT_REACH_DATABASE_URL")
_DAY = 86_400


class Invocation(NamedTuple):
    """`lacking` names the variables that it needs, and that only the present environment has."""

    folder: str
    environment: dict[str, str]
    command: list[str]
    lacking: list[str]


def invocation(schedule: Schedule, timetable: Timetable) -> Invocation:
    script = Path(sys.executable).with_name("agent-reach")
    command = [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "reach_ci"]
    command += ["schedule", "fire", schedule.name, "--quiet"]
    if schedule.request.settings_file:
        command += ["--settings", str(schedule.request.settings_file)]
    for folder in schedule.request.python_path:
        command += ["--python-path", str(folder)]
    path = [each for each in dict.fromkeys(os.get_exec_path()) if os.path.isabs(each) and os.path.isdir(each)]
    environment = {
        "PATH": os.pathsep.join(path),
        "HOME": str(Path.home()),
        "AGENT_REACH_HOME": os.path.abspath(timetable.settings.environment.home),
    } | {name: os.environ[name] for name in _CARRIED if os.environ.get(name)}
    found = Invocation(str(schedule.folder), environment, command, _lacking(schedule, timetable, set(environment)))
    if re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", "".join([found.folder, *environment.values(), *command])):
        raise UsageError(f"{schedule.name}: a path holds a control character or is not UTF-8; rename it")
    return found


def _lacking(schedule: Schedule, timetable: Timetable, carried: set[str]) -> list[str]:
    settings = timetable.settings
    used = [settings.destinations.get(name) for name in schedule.request.to]
    names = {*schedule.variables, *_OURS}
    for part in filter(None, [*used, settings.smtp if schedule.request.to else None]):
        names |= variables_in(part.data)
    for endpoint in settings.endpoints():
        names.update(PROVIDERS[endpoint.provider].key_variables)
    # These sections are read by every run.
    for part in settings.timetables:
        names |= variables_in([part.document.data.get(key) for key in ("llm", "agent", "review", "history")])
    names.update(schedule.declared_vars, (name.upper() for name in schedule.declared_vars))
    return sorted(name for name in names - carried if os.environ.get(name) and name not in settings.environment.dotenv)


def as_cron(timing: Every) -> Cron | None:
    """The same ticks, if fields can say them."""
    minutes, hours = timing.seconds / 60, timing.seconds / 3600
    if minutes.is_integer() and minutes < 60 and 60 % minutes == 0:
        return Cron(f"*/{minutes:.0f} * * * *", UTC)
    if hours.is_integer() and 24 % hours == 0:
        return Cron(f"0 */{hours:.0f} * * *" if hours < 24 else "0 0 * * *", UTC)
    return Cron("0 0 * * 4", UTC) if timing.seconds == 7 * _DAY else None  # The epoch was a Thursday.


def cure_for(lacking: list[str], schedule: Schedule) -> str:
    return f"{schedule.name} will not see {', '.join(lacking)} from this shell; set that in {schedule.folder / '.env'}"
