"""A schedule's `command`, as the vars of the recipe `exec`."""

import re
from typing import Any

from reach_ci.config.environment import REFERENCE
from reach_ci.config.schema import ScheduleSection
from reach_ci.config.settings_file import Unread
from reach_ci.runs.request import SCHEDULE_VARIABLE

RECIPE = "exec"
KEYS = ("env", "stdin", "cwd")


def left_to_the_shell(entry: Unread) -> Unread:
    """`${NAME}` in a script is the shell's to read, so that a value never becomes a part of the command line."""
    script = entry.data.get("command") if isinstance(entry.data, dict) else None
    if not isinstance(script, str):
        return entry
    escaped = re.sub(REFERENCE, lambda match: match[0] if match[1] else f"${match[0]}", script)
    return entry._replace(data=entry.data | {"command": escaped})


def command_vars(section: ScheduleSection, entry: Unread, name: str) -> dict[str, Any]:
    command, env = section.command, section.env
    if isinstance(command, str):
        look_up = entry.variables().look_up
        named = (each for is_escaped, each, _ in re.findall(REFERENCE, str(entry.data["command"])) if not is_escaped)
        env = {each: value for each in named if (value := look_up(each)) is not None} | env
        command = [env.get("SHELL") or "/bin/sh", "-c", command]
    env = env | {SCHEDULE_VARIABLE: name}
    given = {"command_env": env, "command_stdin": section.stdin, "command_cwd": section.cwd}
    return {"command": command, "job": name, "command_timeout": 0} | given
