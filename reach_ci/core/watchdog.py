"""Have the steps' processes killed when we die with no chance to do it, as by `kill -9`.

A shell, which starts in a millisecond, reads from a pipe which steps are running. The system closes that pipe however
we end, and only if a step is left then does the shell become the Python program that kills it.
"""

import atexit
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

_SCRIPT = """trap '' HUP INT TERM
live=' '
while read -r sign mark; do
  if [ "$sign" = + ]; then live="$live$mark "; else live="${live%% $mark *} ${live#* $mark }"; fi
done
[ "$live" = ' ' ] || exec "$@" $live
"""
_KILLER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "process_tree.py")


class _Watchdog:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._shell: subprocess.Popen[bytes] | None = None
        self._marks: list[str] = []

    @contextmanager
    def marking(self, mark: str) -> Iterator[None]:
        with self._lock:
            self._marks.append(mark)
            self._tell(f"+ {mark}\n")
        try:
            yield
        finally:
            with self._lock:
                self._marks.remove(mark)
                self._tell(f"- {mark}\n")

    def _tell(self, lines: str) -> None:
        with suppress(OSError):  # An image with no shell still runs steps.
            if self._shell is None or self._shell.poll() is not None:
                self._shell = _start_shell()
                lines = "".join(f"+ {mark}\n" for mark in self._marks)
            assert self._shell.stdin
            self._shell.stdin.write(lines.encode())

    def dismiss(self) -> None:
        """Wait for the shell to end: in a container, nobody else may collect it."""
        if (shell := self._shell) and shell.stdin:
            shell.stdin.close()
            shell.wait()

    def leave_to_parent(self) -> None:
        """A fork's copy of the pipe would hide its parent's death."""
        if self._shell and self._shell.stdin:
            self._shell.stdin.close()
            self._shell.returncode = 0
        self._lock, self._shell, self._marks = threading.Lock(), None, []


def _start_shell() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        ["/bin/sh", "-c", _SCRIPT, "reach-watchdog", sys.executable, "-P", _KILLER],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        cwd="/",
        start_new_session=True,
    )


_watchdog = _Watchdog()
dismiss = _watchdog.dismiss
atexit.register(dismiss)
os.register_at_fork(after_in_child=_watchdog.leave_to_parent)


@contextmanager
def watching(badge: int) -> Iterator[Callable[[int, set[int]], None]]:
    """Watch the holders of the pipe `badge` (an inode) from before a step starts, and then its session and pipes."""
    with ExitStack() as marks:
        marks.enter_context(_watchdog.marking(f"0,{badge}"))
        yield lambda leader, pipes: marks.enter_context(_watchdog.marking(",".join(map(str, (leader, *pipes)))))
