"""What the file tools need of a folder or a commit, and what neither shows."""

from collections.abc import Iterator
from typing import Protocol

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ToolError
from reach_ci.core.process import MIB

FILE_LIMIT = 16 * MIB

_LONGEST_PATH = 4096


class Tree(Protocol):
    """Each method raises `ToolError` for a path that may not be seen."""

    where: str

    def content(self, path: str) -> bytes: ...

    def entries(self, path: str) -> list[str]: ...

    def holding(self, text: str, path: str, deadline: Deadline) -> Iterator[tuple[str, bytes]]:
        """The files under `path` that may hold the text, with their content."""


def refuse_odd(path: str) -> None:
    if len(path) > _LONGEST_PATH or "\0" in path:
        raise ToolError(f"that is no path: it holds a NUL, or more than {_LONGEST_PATH:,} characters")


def refuse_withheld(path: str, is_secret: bool, is_ignored: bool) -> None:
    if is_secret or is_ignored:
        raise ToolError(f"{path} is withheld: {'it may hold secrets' if is_secret else 'review.ignore names it'}")


def refuse_large(path: str, size: int) -> None:
    if size > FILE_LIMIT:
        raise ToolError(f"{path} is larger than the limit of {FILE_LIMIT // MIB} MiB")
