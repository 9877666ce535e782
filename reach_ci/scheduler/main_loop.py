"""What `schedule run` and `schedule fire` share: one thread that sleeps until there is news, and an orderly stop."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue

from reach_ci.core.errors import ReachError
from reach_ci.core.text import count
from reach_ci.scheduler.dispatcher import Dispatcher
from reach_ci.scheduler.forks import News
from reach_ci.scheduler.launcher_protocol import SECONDS_TO_STOP
from reach_ci.scheduler.output import Output
from reach_ci.scheduler.tick_store import TickStore
from reach_ci.scheduler.timetable import Timetable
from reach_ci.scheduler.timing import Cron, Every, Timing
from reach_ci.store.errors import StoreError

POLL_SECONDS = 0.5


class Loop:
    def __init__(self, tick_store: TickStore, timetable: Timetable, concurrency: int, output: Output) -> None:
        # A signal handler may put into this kind of queue.
        self.inbox: SimpleQueue[News | Timing | None] = SimpleQueue()
        self.dispatcher = Dispatcher(tick_store, timetable, concurrency, output, self.inbox.put)
        self.rung: set[Timing] = set()
        self.stop_signals = 0
        self.hung_up = False
        self._say = output.say
        self._trouble = ""

    def wait(self, seconds: float) -> None:
        with suppress(Empty):
            news = self.inbox.get(timeout=max(0, min(seconds, POLL_SECONDS)))
            while True:
                if isinstance(news, Cron | Every):
                    self.rung.add(news)
                elif news is not None:
                    self.dispatcher.take(news)
                news = self.inbox.get_nowait()

    @contextmanager
    def riding_out_trouble(self) -> Iterator[None]:
        """A full disk or a database outage is told once. What could not be done is still there to do afterwards."""
        try:
            yield
        except (ReachError, OSError) as error:
            if isinstance(error, StoreError) and self.dispatcher.do_without_the_store(error):
                self.inbox.put(None)
                return
            if str(error) != self._trouble:
                self._say("ERROR", f"{error}. The scheduler keeps trying")
            self._trouble = str(error)
            time.sleep(POLL_SECONDS)
        else:
            if self._trouble and not self.dispatcher.seconds_until_a_launch:
                self._say("INFO", "The scheduler is working again")
                self._trouble = ""

    @contextmanager
    def running(self, grace: float) -> Iterator[None]:
        def handle(number: int, _frame: object) -> None:
            if number == signal.SIGHUP:
                self.hung_up = True
            else:
                self.stop_signals += 1
            self.inbox.put(None)

        previous = {number: signal.signal(number, handle) for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)}
        try:
            yield
            self._wind_down(grace)
        finally:
            self.dispatcher.close()
            for number, handler in previous.items():
                signal.signal(number, handler)

    def _wind_down(self, grace: float) -> None:
        if grace and (left := self.dispatcher.runs_left):
            self._say(
                "INFO", f"Waiting up to {grace:g} s for {count(left, 'run')} to end; another signal ends the wait"
            )
        self._wait_until_idle(grace, signals=2)
        self.dispatcher.stop_runs()
        self._wait_until_idle(SECONDS_TO_STOP + 2, signals=3)

    def _wait_until_idle(self, seconds: float, *, signals: int) -> None:
        end = time.monotonic() + seconds
        while self.dispatcher.is_busy and self.stop_signals < signals and (left := end - time.monotonic()) > 0:
            self.wait(left)
            with self.riding_out_trouble():
                self.dispatcher.record()


def collect_orphans() -> None:
    """As a container's first process we inherit every orphan, and each would keep its process id for ever."""
    with suppress(ChildProcessError):
        while os.getpid() == 1 and os.waitpid(-1, os.WNOHANG)[0]:
            pass
