"""What a process that the launcher has forked does, until it exits."""

import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NoReturn

from reach_ci import formats
from reach_ci.core import watchdog
from reach_ci.core.deadline import Deadline
from reach_ci.core.durations import timed_out
from reach_ci.core.errors import explain
from reach_ci.core.events import Event, Listener, Message, StepEvent
from reach_ci.core.text import clip
from reach_ci.redaction.redactor import Redactor
from reach_ci.redaction.speaker import speaker
from reach_ci.runs.run import run
from reach_ci.scheduler.launcher_protocol import Ended, Free, Heard, StartRun, Work
from reach_ci.store.ticks import Status

_DETAIL_LENGTH = 2000
_REPORT_LENGTH = 1_000_000


def carry_out(work: Work, launcher: Connection, lifeline: int) -> NoReturn:
    """And then any further work, one at a time. `lifeline` is a pipe that ends when the launcher does."""
    code = 1
    try:
        threading.Thread(target=_die_with_launcher, args=(lifeline,), daemon=True).start()
        lock, threads = threading.Lock(), threading.active_count()

        def tell(news: Heard | Ended | Free) -> None:
            with lock, suppress(OSError):
                launcher.send(news)

        with suppress(EOFError, OSError):
            # Work that went wrong, or left a thread behind, must not trouble the next.
            while _do(work, tell) == "ok" and threading.active_count() == threads:
                tell(Free())
                if not (work := launcher.recv()):
                    break
        watchdog.dismiss()
        code = 0
    finally:
        os._exit(code)


def _do(work: Work, tell: Callable[[Heard | Ended], None]) -> Status:
    def listener(event: Event) -> None:
        if isinstance(event, Message) or (isinstance(event, StepEvent) and event.result):
            tell(Heard(work.id, event))

    deadline = Deadline(work.timeout, setting="the schedule's timeout")
    signal.signal(signal.SIGTERM, lambda *_: deadline.cancel("SIGTERM"))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
    ended = _outcome(work, deadline, listener)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])  # One that comes now is for the next.
    tell(ended)
    return ended.status


def _die_with_launcher(lifeline: int) -> None:
    os.read(lifeline, 1)
    os.killpg(0, signal.SIGKILL)


def _outcome(work: Work, deadline: Deadline, listener: Listener) -> Ended:
    redactor = Redactor()
    report = ""
    try:
        if isinstance(work, StartRun):
            os.chdir(work.folder)
            result = run(work.request, redactor, deadline, listener)
            errors = result.errors
            report = formats.render("text", result) if result.report and result.worth_sending else ""
        else:
            from reach_ci.scheduler import chores

            errors = chores.do(work, redactor, deadline, speaker(redactor, listener))
    except Exception as error:
        errors = [redactor.text(explain(error))]
    status: Status = "failed" if errors else "ok"
    if errors and deadline.cancelled_by:
        status = "stopped"
    elif errors and not deadline.remaining:
        status, errors = "timeout", [timed_out(work.timeout), *errors]
    detail = clip("; ".join(errors), _DETAIL_LENGTH)
    return Ended(work.id, status, detail, clip(report, _REPORT_LENGTH))
