"""What the scheduler asks of its launcher, and what it hears back. Each has an `id`, which for a run is the run's."""

from pathlib import Path
from typing import NamedTuple

from reach_ci.core.alert_records import Alert
from reach_ci.core.events import Message, StepEvent
from reach_ci.runs.request import RunRequest
from reach_ci.store.ticks import Status

# A run that is told to stop, or is past its timeout, has this long to say how it ended.
SECONDS_TO_STOP = 5

_CHORE_SECONDS = 300


class Ended(NamedTuple):
    """`report` is there if it was worth sending.

    A run that `was_killed` told nobody of its end. One that `broke_off` could not start, and may have told nobody.
    """

    id: str
    status: Status
    detail: str = ""
    report: str = ""
    was_killed: bool = False
    broke_off: bool = False


class StartRun(NamedTuple):
    id: str
    timeout: float
    folder: Path
    request: RunRequest


class Drain(NamedTuple):
    """Send what waits in the outbox, and tell of jobs that did not run."""

    id: str
    settings_file: Path | None
    timeout: float = _CHORE_SECONDS


class Alarm(NamedTuple):
    """Tell a monitor of a run that could not tell it itself."""

    id: str
    url: str
    ended: Ended
    timeout: float = _CHORE_SECONDS


class Notice(NamedTuple):
    """Tell a schedule's destinations of an alert that no run can, or with none, of all that is still untold."""

    id: str
    folder: Path
    request: RunRequest
    queue: str | None
    alert: Alert | None
    timeout: float = _CHORE_SECONDS


class Keep(NamedTuple):
    """The settings files that runs are to read from now on."""

    contents: dict[str, bytes | None]
    dotenvs: dict[str, bytes | None]


class StopAll(NamedTuple):
    pass


class Free(NamedTuple):
    """From a run's process to the launcher: it could take on more."""


class Heard(NamedTuple):
    id: str
    event: Message | StepEvent


Chore = Drain | Alarm | Notice
Work = StartRun | Chore
