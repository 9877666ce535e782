"""Locks on files, which the system lets go of when their holder dies, even by `kill -9`."""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from reach_ci.core.deadline import Deadline


class Locks:
    """With no folder, as for a store in memory, nothing is shared and every lock is free."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    @contextmanager
    def hold(self, name: str, deadline: Deadline, on_wait: Callable[[], None] | None = None) -> Iterator[None]:
        if self._folder is None:
            yield
            return
        fd = os.open(self._folder / name, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            while not _take(fd, fcntl.LOCK_EX):
                on_wait = on_wait and on_wait()
                deadline.sleep(0.02)
            yield
        finally:
            os.close(fd)

    def is_held(self, name: str) -> bool:
        if self._folder is None:
            return True
        try:
            with (self._folder / name).open("rb") as file:
                return not _take(file.fileno(), fcntl.LOCK_SH)
        except FileNotFoundError:
            return False

    def discard(self, name: str) -> None:
        """Only for a lock that nobody will wait for: a waiter would get the file that is gone."""
        if self._folder:
            with suppress(OSError):
                (self._folder / name).unlink()


def _take(fd: int, kind: int) -> bool:
    try:
        fcntl.flock(fd, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
