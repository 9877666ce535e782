"""The scheduler's side of its launcher."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from socket import SHUT_WR, socket
from typing import NamedTuple

from reach_ci.core.errors import ReachError
from reach_ci.runs.request import new_run_id
from reach_ci.scheduler.launcher_protocol import Ended, Heard, Keep, StopAll, Work

_LAUNCHER = (sys.executable, "-P", "-m", "reach_ci.scheduler.launcher")


class Gone(NamedTuple):
    """The launcher has died, and its runs with it."""

    owner: str


News = Heard | Ended | Gone


class Forks:
    """`owner` is the lock in `locks` that is held while any of its runs may live. `hear` has a thread of its own."""

    def __init__(self, locks: Path | None, hear: Callable[[News], None]) -> None:
        self.owner = f"scheduler-{new_run_id()}"
        self._connection, theirs = Pipe()
        with theirs:
            # In a session of its own, it is spared the Ctrl-C that gives runs their grace.
            self._process = subprocess.Popen(
                [*_LAUNCHER, str(theirs.fileno()), str(locks or ""), self.owner],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        try:
            self._connection.recv()
        except (EOFError, OSError):
            raise ReachError(f"the process that starts runs ended with status {self._process.wait()}") from None
        self._listener = threading.Thread(target=self._listen, args=(hear,), daemon=True)
        self._listener.start()

    def _listen(self, hear: Callable[[News], None]) -> None:
        with suppress(EOFError, OSError):
            while True:
                hear(self._connection.recv())
        hear(Gone(self.owner))

    def order(self, order: Work | Keep | StopAll) -> None:
        with suppress(OSError):  # `Gone` is on its way.
            self._connection.send(order)

    def close(self) -> None:
        """Runs that are left get a second, and are then killed."""
        with suppress(OSError), socket(fileno=os.dup(self._connection.fileno())) as ours:
            ours.shutdown(SHUT_WR)
        self._process.wait()
        self._listener.join()
        self._connection.close()
