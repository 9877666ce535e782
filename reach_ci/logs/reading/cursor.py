"""How far each log has been read. These records are a stored format."""

from msgspec import Struct


class Mark(Struct, frozen=True, kw_only=True):
    """A place in one file, which is known again by hashes of its first bytes and of those before `offset`.

    In a copy of a live file, bytes up to `covered` were read from the original. `mid_line` means that the line at
    `offset` has been passed on already. `stamp` is the size and time of a compressed file that has been read whole.
    """

    inode: int
    offset: int = 0
    head: str = ""
    tail: str = ""
    covered: int = 0
    mid_line: bool = False
    stamp: tuple[int, int] | None = None
    was_live: bool = False
    unread: int = 0
    missed_runs: int = 0


class LogState(Struct, frozen=True):
    """One log: the file that is written to, and those that it was rotated into.

    `archive` is another folder that rotation has moved its files to. `shown` is its name in findings.
    """

    folder: str
    marks: list[Mark] = []
    live_inodes: list[int] = []
    archive: str = ""
    shown: str = ""


class Cursor(Struct, frozen=True, kw_only=True):
    """`caught_up` is false until some run has read all that there was. The journal's fields are `journal.Place`'s."""

    time: float
    logs: dict[str, LogState] = {}
    journal: str = ""
    journal_end: str = ""
    caught_up: bool = False
