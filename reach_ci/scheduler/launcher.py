"""The process that forks runs and ends them. It has the imports done, so a run starts in milliseconds.

The scheduler cannot fork them itself: it has threads and an open database. The launcher holds a lock, which its
runs inherit, so that lock is free exactly when none of them is left.
"""

import gc
import math
import os
import signal
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from pathlib import Path

from reach_ci.config import kept, settings_file
from reach_ci.core.deadline import Deadline
from reach_ci.core.document import Document
from reach_ci.core.durations import timed_out
from reach_ci.core.errors import UsageError
from reach_ci.scheduler.child import carry_out
from reach_ci.scheduler.launcher_protocol import SECONDS_TO_STOP, Ended, Heard, Keep, StopAll, Work
from reach_ci.store.locks import Locks
from reach_ci.store.ticks import Status

# When the scheduler is killed, a run that is about to end may still do so.
_SECONDS_AS_ORPHAN = 1
# Most of a short run in a new process is warming up, so in a rush one that has ended well takes the next in line.
_SECONDS_FREE = 0.25
_ERRANDS_IN_A_ROW = 100
_MOST_RUNS_NEED = (
    "runs.recorder",
    "runs.herald",
    "runs.occasion",
    "runs.kept_logs",
    "engine.steps.shell",
    "engine.steps.python",
    "engine.steps.builtin",
    "formats.text",
)


@dataclass
class _Errand:
    """`verdict` is how the work will have ended if its process must be killed, at `kill_at`."""

    id: str
    kill_at: float
    verdict: tuple[Status, str]
    ended: Ended | None = None

    @classmethod
    def of(cls, work: Work) -> "_Errand":
        kill_at = time.monotonic() + work.timeout + SECONDS_TO_STOP
        return cls(work.id, kill_at, ("timeout", f"{timed_out(work.timeout)}, and was killed"))

    def doom(self, seconds: float, status: Status, detail: str) -> None:
        if time.monotonic() + seconds < self.kill_at < math.inf:
            self.kill_at, self.verdict = time.monotonic() + seconds, (status, detail)


@dataclass
class _Child:
    """With no `errand`, it waits for one until `free_until`."""

    pid: int
    errand: _Errand | None
    errands_left: int = _ERRANDS_IN_A_ROW
    free_until: float = math.inf

    @property
    def due(self) -> float:
        return self.errand.kill_at if self.errand else self.free_until


class _Launcher:
    def __init__(self, scheduler: Connection) -> None:
        self._scheduler = scheduler
        self._children: dict[Connection, _Child] = {}
        self._lifeline, self._our_end = os.pipe()

    def serve(self) -> None:
        while sources := [*self._children, *([] if self._scheduler.closed else [self._scheduler])]:
            soonest = min((child.due for child in self._children.values()), default=math.inf)
            ready = wait(sources, min(max(soonest - time.monotonic(), 0), 3600))
            for source in (each for each in sources if each in ready):
                self._hear(source) if source in self._children else self._obey()
            now = time.monotonic()
            for source, child in self._children.items():
                if child.errand and child.errand.kill_at <= now:
                    child.errand.kill_at, child.errands_left = math.inf, 0
                    os.kill(child.pid, signal.SIGKILL)
                elif child.free_until <= now or (child.free_until < math.inf and not child.errands_left):
                    child.free_until = math.inf
                    with suppress(OSError):
                        source.send(None)

    def _tell(self, news: Heard | Ended) -> None:
        with suppress(OSError):
            self._scheduler.send(news)

    def _obey(self) -> None:
        try:
            order = self._scheduler.recv()
        except (EOFError, OSError):
            self._scheduler.close()
            for _, errand in self._retire_all():
                errand.doom(_SECONDS_AS_ORPHAN, "crashed", "")
            return
        if isinstance(order, Keep):
            self._retire_all()  # They have the old settings.
            _keep(order)
        elif isinstance(order, StopAll):
            for pid, errand in self._retire_all():
                errand.doom(SECONDS_TO_STOP, "stopped", "it was killed when the scheduler stopped")
                os.kill(pid, signal.SIGTERM)
        elif not self._hand_over(order):
            try:
                self._fork(order)
            except OSError as error:
                self._tell(Ended(order.id, "failed", f"no process could be started: {error.strerror}", broke_off=True))

    def _retire_all(self) -> list[tuple[int, _Errand]]:
        """None gets more work. Gives the process ids of those that are still at some."""
        for child in self._children.values():
            child.errands_left = 0
        return [(child.pid, child.errand) for child in self._children.values() if child.errand]

    def _hand_over(self, work: Work) -> bool:
        for source, child in self._children.items():
            if child.free_until < math.inf and child.errands_left:
                child.free_until = math.inf
                with suppress(OSError):
                    source.send(work)
                    child.errand, child.errands_left = _Errand.of(work), child.errands_left - 1
                    return True
        return False

    def _fork(self, work: Work) -> None:
        ours, theirs = Pipe()
        with theirs:
            if not (pid := os.fork()):
                os.setsid()
                os.close(self._our_end)
                for connection in (ours, self._scheduler, *self._children):
                    connection.close()
                carry_out(work, theirs, self._lifeline)
        self._children[ours] = _Child(pid, _Errand.of(work))

    def _hear(self, source: Connection) -> None:
        child = self._children[source]
        try:
            news = source.recv()
        except (EOFError, OSError):
            del self._children[source]
            source.close()
            self._bury(child)
            return
        if isinstance(news, Heard):
            self._tell(news)
        elif child.errand and isinstance(news, Ended):
            child.errand.ended = news
            child.errand.doom(SECONDS_TO_STOP, news.status, news.detail)
        elif child.errand and child.errand.ended:
            self._tell(child.errand.ended)
            child.errand, child.free_until = None, time.monotonic() + _SECONDS_FREE

    def _bury(self, child: _Child) -> None:
        # Its own helpers are in its group. Steps are not, and its watchdog sees to them.
        with suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(child.pid, 0)[1])
        how = f"its process was killed by signal {-code}" if code < 0 else f"its process exited with status {code}"
        if errand := child.errand:
            verdict: tuple[Status, str] = errand.verdict if errand.kill_at == math.inf else ("crashed", how)
            self._tell(errand.ended or Ended(errand.id, *verdict, was_killed=True))


def _keep(order: Keep) -> None:
    kept.keep({}, {})
    documents: dict[bytes, Document] = {}
    for path, data in order.contents.items():
        with suppress(UsageError):  # A file that another one hides need not be sound.
            documents |= {data: settings_file.parse(path, data)} if data else {}
    kept.keep(order.contents | order.dotenvs, documents)
    # A collection in a run would touch, and so copy, every page that it shares with us.
    gc.unfreeze()
    gc.collect()
    gc.freeze()


def main(socket: str, locks: str, owner: str) -> None:
    # Only the scheduler decides when to stop. Blocked and not ignored, so that a new run loses no signal.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    os.set_inheritable(int(socket), False)
    scheduler = Connection(int(socket))
    for module in _MOST_RUNS_NEED:
        import_module(f"reach_ci.{module}")
    with Locks(Path(locks) if locks else None).hold(owner, Deadline(), tidy=True), suppress(BrokenPipeError):
        scheduler.send(None)
        _Launcher(scheduler).serve()


if __name__ == "__main__":
    main(*sys.argv[1:])
