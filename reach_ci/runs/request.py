"""What an entrance asks for."""

import os
import re
from pathlib import Path
from typing import Any

from msgspec import Struct

from reach_ci.core.errors import UsageError

# The store joins a schedule's name to its place with @, and a unit file joins lines at a backslash.
_NAME = r"(?!-)[^@\\\x00-\x1f\x7f-\x9f\u2028\u2029]{1,80}"


# A schedule's command finds the schedule's name here.
SCHEDULE_VARIABLE = "AGENT_REACH_SCHEDULE"


def checked_job_name(name: str) -> str:
    if name and not re.fullmatch(_NAME, name.strip()):
        raise UsageError("a name is one line of up to 80 characters, with no @ or backslash, and no - at its start")
    return name.strip()


def job_name_for_a_run(name: str) -> str:
    """A run inside the schedule of its name is a job of its own, or it would wait for that schedule's run to end."""
    name = checked_job_name(name)
    return f"{name[:72]} (inner)" if name and name == os.environ.get(SCHEDULE_VARIABLE) else name


def new_run_id() -> str:
    return os.urandom(8).hex()


class HostedReview(Struct, frozen=True):
    """A merge request that a server reviews for a project. `server` is the forge's address in the server's settings."""

    forge: str
    server: str
    project: str
    number: int


class RunRequest(Struct, frozen=True, kw_only=True):
    """`recipe` is a name or a file. `to_if_mr` is a destination to add where there is a merge request.

    A caller that must know the run's id beforehand gives `run_id`. With `resume`, a stored run of that id goes on,
    and one that has ended gives its result, unless it failed and `retry` is set too.

    `attended` says that somebody is at the terminal. `allow` has the grants to agents. `name` is the job's.
    `step_timeout` is for the steps that have none of their own.
    With `hosted`, which says what `mr_url` stands for, the project decides only its `review` settings.
    """

    recipe: str
    vars: dict[str, Any] = {}
    to: tuple[str, ...] = ()
    to_if_mr: str = ""
    ping: str = ""
    mr_url: str = ""
    hosted: HostedReview | None = None
    settings_file: Path | None = None
    python_path: tuple[Path, ...] = ()
    dry_run: bool = False
    debug: bool = False
    verbose: bool = False
    run_id: str = ""
    resume: bool = False
    retry: bool = False
    attended: bool = False
    allow: tuple[str, ...] = ()
    name: str = ""
    step_timeout: float | None = None
