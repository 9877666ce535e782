"""Read objects through `git cat-file`. Starting it costs more than a dozen small files do, so a run keeps it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from reach_ci.core.deadline import Deadline

if TYPE_CHECKING:
    from reach_ci.core.process import Finished, Launch

# Its kind, which is empty if there is no such object, and its content.
GitObject = tuple[str, bytes]


def batch_request(names: Iterable[str]) -> bytes:
    """The protocol is line-based, so a name with a line break cannot be asked for."""
    return b"".join(os.fsencode(name).replace(b"\n", b"?") + b"\n" for name in names)


class ReaderEnded(Exception):
    """With what git said."""


class _ObjectReader:
    def __init__(self, launch: "Launch") -> None:
        from reach_ci.core.process import watched

        self.cleanup = ExitStack()
        self.process = self.cleanup.enter_context(watched(launch, may_leave_others=True))
        self.cleanup.callback(self.process.kill)

    def read(self, names: Sequence[str], deadline: Deadline) -> list[GitObject]:
        from reach_ci.core.process import converse

        objects = _objects_in(converse(self.process, batch_request(names), deadline))
        return [next(objects) for _ in names]


def _objects_in(output: "Iterator[bytes | Finished]") -> Iterator[GitObject]:
    """Each answer is a line and, if that ends in a size, so many bytes and a line break."""
    unread = bytearray()

    def read_on() -> None:
        if not isinstance(piece := next(output), bytes):
            raise ReaderEnded(piece.error_tail.decode(errors="replace").strip())
        unread.extend(piece)

    while True:
        while not (start := unread.find(b"\n") + 1):
            read_on()
        *_, kind, size = unread[: start - 1].split(b" ")
        end = start + int(size) + 1 if size.isdigit() else start
        while len(unread) < end:
            read_on()
        yield (kind.decode(), bytes(unread[start : end - 1])) if size.isdigit() else ("", b"")
        del unread[:end]


class ObjectReaders:
    """Those of one repository. A thread takes one that is idle or starts another, so none waits for a turn."""

    def __init__(self) -> None:
        self._idle: list[_ObjectReader] = []
        self._are_kept = False

    def keep_until(self, cleanup: ExitStack) -> None:
        self._are_kept = True
        cleanup.callback(self._end_idle)
        cleanup.callback(setattr, self, "_are_kept", False)

    def read(self, names: Sequence[str], launch: "Launch", deadline: Deadline) -> list[GitObject]:
        deadline.check()
        try:
            reader = self._idle.pop()
        except IndexError:
            reader = _ObjectReader(launch)
        with reader.cleanup:  # One that fails is in the middle of an answer.
            objects = reader.read(names, deadline)
            kept = reader.cleanup.pop_all()
        reader.cleanup = kept
        self._idle.append(reader)
        if not self._are_kept:
            self._end_idle()
        return objects

    def _end_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().cleanup.close()
