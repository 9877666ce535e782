"""A CI job's log, as far as a forge needs it to find the steps that its runner printed."""

from typing import NamedTuple, Protocol


class MarkedLine(Protocol):
    """`tag` is the runner's mark on the line. A gap stands for lines that were left out."""

    @property
    def text(self) -> str: ...
    @property
    def tag(self) -> str: ...
    @property
    def is_exit(self) -> bool: ...
    @property
    def is_gap(self) -> bool: ...


class CiStep(NamedTuple):
    """`title` is the index of the line that names it, if one does. Its own output is `lines[start:end]`."""

    title: int | None
    start: int
    end: int
