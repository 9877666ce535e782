"""Our own standard output or error, as a place for what a command prints."""

import math
import os
import select
import stat
import time
from contextlib import suppress

# BusyBox's cron gathers a job's mail in a file here. The others use a pipe, or a file with no name.
_CRONS_OWN = "/var/spool/cron/"


class Outlet:
    """It `is_chosen` if somebody has sent it somewhere: to a terminal, a file, a device or the rest of a pipeline.

    What merely collects a job's output, as cron does to mail it, is not. `problem` says why a write to a file failed.
    """

    def __init__(self, fd: int) -> None:
        self.fd = fd
        self.problem = ""
        self._status = os.fstat(fd)
        self.is_a_file = stat.S_ISREG(self._status.st_mode)
        self.is_a_terminal = os.isatty(fd)
        self.is_chosen = self.is_a_terminal or self._was_redirected()

    def _was_redirected(self) -> bool:
        name = _name_of("self", self.fd)
        if self.is_a_file:
            return self._status.st_nlink > 0 and not name.startswith(_CRONS_OWN)
        if name.startswith("pipe:"):
            return os.isatty(2) or any(_name_of(pid, 0) == name for pid in os.listdir("/proc") if pid.isdigit())
        return name.startswith("/") and name != os.devnull

    def leads_to_the_same(self, other: "Outlet") -> bool:
        return os.path.samestat(self._status, other._status)

    def write(self, block: bytes, until: float) -> None:
        """A reader that has stalled holds us up no longer than `until`, by the monotonic clock."""
        at_once = len(block) if self.is_a_file else select.PIPE_BUF
        try:
            while block:
                patience = None if until == math.inf else max(until - time.monotonic(), 0)
                if not select.select([], [self.fd], [], patience)[1]:
                    return
                block = block[os.write(self.fd, block[:at_once]) :]
        except OSError as error:
            if self.is_a_file:
                self.problem = error.strerror or "it failed"


def _name_of(process: str, fd: int) -> str:
    with suppress(OSError):
        return os.readlink(f"/proc/{process}/fd/{fd}")
    return ""
