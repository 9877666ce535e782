"""What a run tells whoever is watching. Every text in an event is already redacted."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from reach_ci.core.deadline import Deadline
from reach_ci.core.records import StepResult

Level = Literal["DEBUG", "INFO", "WARNING", "ERROR"]


class Message(Struct, frozen=True):
    level: Level
    text: str


class StepEvent(Struct, frozen=True):
    """A step has started or, once it has a `result`, ended."""

    number: int
    total: int
    name: str
    tool: str
    result: StepResult | None = None


class RunnerCommand(Struct, frozen=True):
    """A line for the CI runner to obey. All other output is kept from being one."""

    line: str


class Preview(Struct, frozen=True):
    """What a destination would get, in a dry run."""

    text: str


class AnswerDraft(Struct, frozen=True):
    """The next words of a model's answer. Only an attended run has these."""

    text: str


class Question(Struct, frozen=True):
    """The listener of an attended run asks it, and adds the reply to `answers`."""

    text: str
    answers: list[bool]
    deadline: Deadline


Event = Message | StepEvent | RunnerCommand | Preview | AnswerDraft | Question
Listener = Callable[[Event], None]
Say = Callable[[Level, str], None]


def say_nothing(level: Level, text: str) -> None:
    pass
