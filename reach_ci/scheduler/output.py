"""Where a scheduler's words go."""

from collections.abc import Callable
from typing import NamedTuple

from reach_ci.core.events import Message, Say, StepEvent


class Output(NamedTuple):
    """`say` is for the scheduler's own words, `progress` for a schedule's run's, and `report` for what it found."""

    say: Say
    progress: Callable[[str, Message | StepEvent], None]
    report: Callable[[str], None]
