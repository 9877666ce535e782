"""Places that take messages. A message is composed into parts, which the outbox keeps until each is sent."""

from importlib import import_module
from typing import Protocol

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ToolError
from reach_ci.delivery import CHANNELS
from reach_ci.delivery.letter import Letter
from reach_ci.delivery.target import Target


class Refused(ToolError):
    """This message will never be taken. After any other failure it is kept."""


class Channel(Protocol):
    @property
    def rates(self) -> tuple[tuple[int, float], ...]:
        """Pairs of how many sends are allowed in how many seconds."""

    def check(self, target: Target) -> None:
        """Raise ValueError, with the cure, if the target lacks something."""

    def compose(self, letter: Letter, target: Target) -> list[str]: ...

    def preview(self, part: str) -> str: ...

    def send(self, part: str, target: Target, deadline: Deadline) -> None:
        """A failure's `partial` is what remains of the part."""


def channel_of(target: Target) -> Channel:
    channel: Channel = import_module(CHANNELS[target.kind]).CHANNEL
    return channel
