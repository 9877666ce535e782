"""Have the steps' processes killed when we die with no chance to do it, as by `kill -9`.

A shell, which starts in a millisecond, sleeps on a pipe that the system closes however we end. Unless it was dismissed,
it then becomes the Python program that kills the steps which a nameless file lists. Writing to that wakes nobody.
"""

import atexit
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_SCRIPT = """trap '' HUP INT TERM; read -r dismissed || exec "$@" """
_KILLER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "process_tree.py")
_SLOT_SIZE = 128


class _Watchdog:
    """Each running step has a slot in the file."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._shell: subprocess.Popen[bytes] | None = None
        self._file = -1
        self._slots = 0
        self._free: list[int] = []

    @contextmanager
    def watching(self, badge: int) -> Iterator[Callable[[int, set[int]], None]]:
        """Watch the holders of the pipe `badge` (an inode) from before a step starts, then its session and pipes."""
        with self._lock:
            with suppress(OSError):  # An image with no shell still runs steps.
                self._wake()
            slot = self._free.pop() if self._free else self._slots
            self._slots = max(self._slots, slot + 1)
        try:
            self._write(slot, f"0,{badge}")
            yield lambda leader, pipes: self._write(slot, ",".join(map(str, (leader, *pipes))))
        finally:
            self._write(slot, "")
            self._free.append(slot)

    def _write(self, slot: int, mark: str) -> None:
        with suppress(OSError):
            os.pwrite(self._file, mark.encode().ljust(_SLOT_SIZE), slot * _SLOT_SIZE)

    def _wake(self) -> None:
        if self._file < 0:
            self._file = _nameless_file()
        if self._shell is None or self._shell.poll() is not None:
            self._shell = subprocess.Popen(
                ["/bin/sh", "-c", _SCRIPT, "reach-watchdog", sys.executable, "-P", _KILLER, str(self._file)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                cwd="/",
                start_new_session=True,
                pass_fds=[self._file],
            )

    def dismiss(self) -> None:
        """Wait for the shell to end: in a container, nobody else may collect it. Steps still running are killed."""
        if (shell := self._shell) and shell.stdin and not shell.stdin.closed:
            if len(self._free) == self._slots:
                with suppress(OSError):
                    shell.stdin.write(b"\n")
            shell.stdin.close()
            shell.wait()

    def leave_to_parent(self) -> None:
        """A fork's copy of the pipe would hide its parent's death."""
        if self._shell and self._shell.stdin:
            self._shell.stdin.close()
            self._shell.returncode = 0
        if self._file >= 0:
            os.close(self._file)
        _Watchdog.__init__(self)


def _nameless_file() -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create("reach-steps")  # In memory, so a full disk does not matter.
    import tempfile

    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


_watchdog = _Watchdog()
watching = _watchdog.watching
dismiss = _watchdog.dismiss
atexit.register(dismiss)
os.register_at_fork(after_in_child=_watchdog.leave_to_parent)
