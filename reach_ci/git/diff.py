"""A change to files, as hunks of lines."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

LONGEST_PATH = 4096


class DiffLine(Struct, frozen=True, order=True, gc=False):
    """`old` and `new` count in the two files. On the side that lacks the line, they name the next line."""

    sign: str
    old: int
    new: int
    text: str


class Hunk(Struct, frozen=True):
    """Each row starts with "+", "-" or a space, and has no line end."""

    old_start: int
    new_start: int
    rows: list[str]
    heading: str = ""

    def lines(self) -> Iterator[DiffLine]:
        old, new = self.old_start, self.new_start
        for row in self.rows:
            sign = row[0]
            yield DiffLine(sign, old, new, row[1:])
            old += sign != "+"
            new += sign != "-"


class FileDiff(Struct, frozen=True, kw_only=True):
    """`path` is printable; `disk_path` is the name's true bytes. The ids are git's, where the diff has them."""

    path: str
    old_path: str
    disk_path: bytes
    status: Literal["added", "modified", "deleted", "renamed"] = "modified"
    kind: Literal["text", "binary", "symlink", "submodule"] = "text"
    hunks: list[Hunk] = []
    added: int = 0
    removed: int = 0
    old_id: str = ""
    new_id: str = ""
    size: int | None = None

    def lines(self) -> Iterator[DiffLine]:
        for hunk in self.hunks:
            yield from hunk.lines()

    def added_numbers(self) -> list[int]:
        return [
            number
            for hunk in self.hunks
            for number, row in enumerate((row for row in hunk.rows if row[0] != "-"), hunk.new_start)
            if row[0] == "+"
        ]

    def text(self) -> str:
        """Every line of every hunk, without its sign."""
        return "\n".join([row[1:] for hunk in self.hunks for row in hunk.rows])

    def old_number(self, new: int) -> int | None:
        """Where a line of the new file stood in the old one. None for an added line."""
        shift = 0
        nearest = bisect_right(self.hunks, new, key=lambda hunk: hunk.new_start)
        for line in self.hunks[nearest - 1].lines() if nearest else ():
            if line.new > new or (line.new == new and line.sign != "-"):
                return None if (line.new, line.sign) == (new, "+") else new + line.old - line.new
            shift = (line.old + (line.sign != "+")) - (line.new + (line.sign != "-"))
        return new + shift

    def applied(self, text: str, *, backwards: bool = False) -> str | None:
        """`text` after this change, or before it. None if `text` is not the version that the hunks expect."""
        source = text.replace("\r\n", "\n").removeprefix("\ufeff").split("\n")
        dropped, inserted = ("+", "-") if backwards else ("-", "+")
        result: list[str] = []
        done = 0
        for hunk in self.hunks:
            start = (hunk.new_start if backwards else hunk.old_start) - 1
            expected = [row[1:] for row in hunk.rows if row[0] != inserted]
            if start < done or source[start : start + len(expected)] != expected:
                return None
            result += source[done:start] + [row[1:] for row in hunk.rows if row[0] != dropped]
            done = start + len(expected)
        return "\n".join(result + source[done:])
