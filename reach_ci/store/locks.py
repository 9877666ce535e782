"""Locks on files, which the system lets go of when their holder dies, even by `kill -9`."""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from reach_ci.core.deadline import Deadline


class Locks:
    """With no folder, as for a store in memory, nothing is shared and every lock is free."""

    outlives_holder: float = 0  # For how many seconds a dead process's lock may still be held.

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    @contextmanager
    def hold(
        self,
        name: str,
        deadline: Deadline,
        on_wait: Callable[[], None] | None = None,
        *,
        tidy: bool = False,
        guards: Deadline | None = None,
    ) -> Iterator[None]:
        """`tidy` leaves no file behind. `guards` is cancelled if the lock is lost, which one on a file never is."""
        if self._folder is None:
            yield
            return
        while (fd := _open_locked(self._folder / name)) is None:
            on_wait = on_wait and on_wait()
            deadline.sleep(0.02)
        try:
            yield
        finally:
            if tidy:
                self.discard(name)
            os.close(fd)

    def confirm(self, name: str) -> None:
        """In a transaction: raise `LockLost` unless the lock is still ours."""

    def is_held(self, name: str) -> bool:
        if self._folder is None:
            return True
        try:
            with (self._folder / name).open("rb") as file:
                return not _take(file.fileno(), fcntl.LOCK_SH)
        except FileNotFoundError:
            return False

    def discard(self, name: str) -> None:
        """Only for a lock that nobody else holds."""
        if self._folder:
            with suppress(OSError):
                (self._folder / name).unlink()


def _open_locked(file: Path) -> int | None:
    fd = os.open(file, os.O_RDWR | os.O_CREAT, 0o600)
    # The last holder may have removed the file since it was opened.
    if _take(fd, fcntl.LOCK_EX) and os.fstat(fd).st_nlink:
        return fd
    os.close(fd)
    return None


def _take(fd: int, kind: int) -> bool:
    try:
        fcntl.flock(fd, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
