"""Places that take messages. A message is composed into parts, which the outbox keeps until each is sent."""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple, Protocol

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ToolError
from reach_ci.delivery import CHANNELS
from reach_ci.delivery.letter import Letter
from reach_ci.delivery.target import Target


class Refused(ToolError):
    """The destination said no, and waiting will not change that. `partial` is set if some recipients have it."""


class Unconfirmed(ToolError):
    """The message went out and no answer came, so it may have arrived."""


REPEAT = "Possibly a repeat:"


class Copy(NamedTuple):
    """One try at a part. A repeat must be marked as one.

    `going_out` is called before anything could arrive, and as late as can be: a kill from then on uses up a copy.
    """

    is_repeat: bool = False
    going_out: Callable[[], None] = lambda: None


class Channel(Protocol):
    @property
    def rates(self) -> tuple[tuple[int, float], ...]:
        """Pairs of how many sends are allowed in how many seconds."""

    def check(self, target: Target) -> None:
        """Raise ValueError, with the cure, if the target lacks something."""

    def compose(self, letter: Letter, target: Target) -> list[str]: ...

    def preview(self, part: str) -> str: ...

    def send(self, part: str, target: Target, deadline: Deadline, copy: Copy) -> None:
        """A failure's `partial` is what remains of the part."""


def channel_of(target: Target) -> Channel:
    channel: Channel = import_module(CHANNELS[target.kind]).CHANNEL
    return channel
