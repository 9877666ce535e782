"""`schedule import`: a crontab as the `schedules:` of a settings file."""

import math
import os
import re
import shlex
from datetime import UTC
from typing import Any, NamedTuple

import yaml

from reach_ci.config.environment import literal
from reach_ci.core.errors import UsageError
from reach_ci.scheduler.crontab_lines import CrontabLine, command_and_input, names_users, read_lines, user_and_command
from reach_ci.scheduler.schedule import ticks_come_within
from reach_ci.scheduler.timetable import SCHEDULE_LIMIT
from reach_ci.scheduler.timing import parse_cron
from reach_ci.scheduler.zones import parse_zone

_HEADING = """\
# Unlike cron, the scheduler skips a tick while the one before it is running, ends a run at its timeout,
# and tells of a failure, not of every output.
"""
_FOR_CRON_ITSELF = ("MAILTO", "MAILFROM", "CRON_TZ", "RANDOM_DELAY", "CONTENT_TYPE", "CONTENT_TRANSFER_ENCODING")
_NO_PROGRAMS = {"cd", "test", "[", "command", "sleep", "export", "source", "."}
_WRAPPERS = {"nice", "ionice", "flock", "timeout", "env", "exec", "sudo", "chronic", "cronic", "sh", "bash", "{", "("}
_LOCK_FILE = r"(?<=flock)(?:\s+-\S+(?:\s+\d+)?)*\s+\S+"
_NAME_LENGTH = 40


class Imported(NamedTuple):
    """`left_out` names each line that is not in the `text`, and `remarks` what else needs a person."""

    text: str
    left_out: list[str]
    remarks: list[str]


def import_crontab(text: str, source: str, is_system: bool | None) -> Imported:
    lines = list(read_lines(text))
    if len(lines) > SCHEDULE_LIMIT:
        raise UsageError(f"{source} has more lines than the limit of {SCHEDULE_LIMIT:,} schedules; split it")
    if is_system is None:
        is_system = bool(re.search(r"/etc/crontab$|/cron\.d/", source)) or names_users(lines)
    entries: dict[str, dict[str, Any]] = {}
    left_out, remarks = [], list[str]()
    jobs = {job for line in lines for job in _jobs_in(line.rest)}
    for line in lines:
        try:
            entry = _entry(line, remarks, is_system=is_system)
        except UsageError as error:
            left_out.append(f"{source}:{line.number}: not carried over: {error}")
            continue
        # Runs of one name never overlap, so a command would wait for the schedule that started it.
        name = f"{entry['name']}-schedule" if entry["name"] in jobs else entry["name"]
        name = name if name not in entries else f"{name}-line-{line.number}"
        entries[name] = entry | {"name": name}
    listed = yaml.safe_dump({"schedules": list(entries.values())}, sort_keys=False, allow_unicode=True, width=math.inf)
    return Imported(_HEADING + listed, left_out, list(dict.fromkeys(remarks)))


def _entry(line: CrontabLine, remarks: list[str], *, is_system: bool) -> dict[str, Any]:
    user, rest = (user_and_command(line.rest) or ("", "")) if is_system else ("", line.rest)
    script, stdin = command_and_input(rest)
    if not script.strip():
        wanted = "five times, a user and a command" if is_system else "five times and a command"
        raise UsageError(f"it is neither NAME=value nor {wanted}")
    if line.times.lower() == "@reboot":
        raise UsageError("@reboot is no time; leave that line in the crontab, or make it a systemd service")
    if re.search(r"\bschedule fire\b", script):
        raise UsageError("it fires a schedule that the timetable has already")
    if "\ufffd" in line.text or "\0" in line.text:
        raise UsageError("it is not text in UTF-8; convert the file with iconv")
    variables = line.variables
    zone = variables.get("CRON_TZ", "")
    timing = parse_cron(line.times, parse_zone(zone) if zone else UTC)
    env = {name: literal(value) for name, value in variables.items() if name not in _FOR_CRON_ITSELF}
    folder = variables.get("HOME") or ("~root" if is_system else "~")
    name = _slug(line.comment) or _slug("".join(_jobs_in(script)[:1]) or _program(script)) or "job"
    if user and user != "root":
        remarks.append("Some lines are other users', which needs a scheduler that runs as root")
        # runuser sets HOME anew, and cron minds no home folder that is missing.
        home = f"export HOME={shlex.quote(variables['HOME'])}; " if "HOME" in variables else ""
        shell = variables.get("SHELL") or "/bin/sh"
        script = shlex.join(["/sbin/runuser", "-u", user, "--", shell, "-c", f"{home}cd 2>/dev/null; {script}"])
        folder = "/"
    delay = variables.get("RANDOM_DELAY", "")
    jitter = int(delay) if re.fullmatch("[0-9]{1,4}", delay) else 0
    if jitter and ticks_come_within(jitter * 60, timing):
        remarks.append(f"{name} gets no RANDOM_DELAY, which is longer than the time between its runs")
        jitter = 0
    entry = {
        "name": name,
        "cron": line.times,
        "timezone": zone,
        "command": _for_the_shell_alone(script),
        "stdin": literal(stdin),
        "cwd": literal(folder),
        "env": env,
        "to": _destination(variables, remarks),
        "jitter": jitter and f"{jitter}m",
        "catch_up": "none",
        "timeout": "1d",
    }
    return {key: value for key, value in entry.items() if value}


def _for_the_shell_alone(script: str) -> str:
    """Under cron, no `${NAME}` came from a `.env`."""
    return literal(script.rstrip() if not script.rstrip().endswith("\\") else script)


def _destination(variables: dict[str, str], remarks: list[str]) -> str:
    if "MAILTO" not in variables:
        remarks.append("Cron mailed the crontab's owner where no MAILTO was set; give those schedules a `to`")
    readers = [each.strip() for each in variables.get("MAILTO", "").split(",") if each.strip()]
    for local in (each for each in readers if "@" not in each):
        remarks.append(f"MAILTO={local} is not carried over, since it is no full address; give its schedules a `to`")
    if not (addresses := [each for each in readers if "@" in each]):
        return ""
    sender = f", with from: {variables['MAILFROM']}" if variables.get("MAILFROM") else ""
    remarks.append(f"MAILTO became `to`, which needs a mail server; set one under smtp{sender}")
    return literal(f"email={','.join(addresses)}")


def _jobs_in(script: str) -> list[str]:
    """The names that it gives to runs of ours."""
    return re.findall(r"""\bagent-reach\s.*?\s--name[=\s]+["']?([^\s"';]+)""", script)


def _program(script: str) -> str:
    for command in re.split(r"&&|\|\||[;|]", re.sub(_LOCK_FILE, "", script)):
        words = [os.path.basename(word.strip("\"'")) for word in command.split() if not re.match(r"\w+=|[-\d]", word)]
        words = [word for word in words if word not in _WRAPPERS]
        if words and words[0] not in _NO_PROGRAMS:
            return os.path.splitext(words[0])[0]
    return ""


def _slug(words: str) -> str:
    slug = "-".join(re.findall(r"\w+", words.lower()))
    return slug if len(slug) <= _NAME_LENGTH else slug[: _NAME_LENGTH + 1].rsplit("-", 1)[0][:_NAME_LENGTH]
