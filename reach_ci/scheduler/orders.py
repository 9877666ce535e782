"""What the scheduler asks of its launcher, and what it hears back. Each has an `id`, which for a run is the run's."""

from pathlib import Path
from typing import NamedTuple

from reach_ci.core.events import Message, StepEvent
from reach_ci.runs.request import RunRequest
from reach_ci.store.ticks import Status

# A run that is told to stop, or is past its timeout, has this long to say how it ended.
SECONDS_TO_STOP = 5


class Run(NamedTuple):
    id: str
    timeout: float
    folder: Path
    request: RunRequest


class Drain(NamedTuple):
    """Send what waits in the outbox."""

    id: str
    timeout: float


class Alarm(NamedTuple):
    """Tell a monitor of a run that could not tell it itself."""

    id: str
    timeout: float
    url: str
    text: str


class Keep(NamedTuple):
    """The settings files that runs are to read from now on."""

    contents: dict[str, bytes | None]
    dotenvs: dict[str, bytes | None]


class StopAll(NamedTuple):
    pass


class Heard(NamedTuple):
    id: str
    event: Message | StepEvent


class Ended(NamedTuple):
    """`report` is there if it was worth sending. `was_killed` means that the run told nobody of its end."""

    id: str
    status: Status
    detail: str = ""
    report: str = ""
    was_killed: bool = False


Work = Run | Drain | Alarm
