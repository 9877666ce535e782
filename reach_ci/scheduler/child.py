"""What a process that the launcher has forked does, until it exits."""

import os
import signal
import threading
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from typing import NoReturn

from reach_ci import formats
from reach_ci.core import watchdog
from reach_ci.core.deadline import Deadline
from reach_ci.core.events import Event, Listener, Message, StepEvent, say_nothing, speaker
from reach_ci.core.redaction import Redactor
from reach_ci.core.text import clip
from reach_ci.runs.run import run
from reach_ci.scheduler.durations import timed_out
from reach_ci.scheduler.orders import Alarm, Drain, Ended, Heard, Run, Work
from reach_ci.store.database import open_store
from reach_ci.store.ticks import Status
from reach_ci.workers.perform import explain

_DETAIL_LENGTH = 2000
_REPORT_LENGTH = 1_000_000


def carry_out(work: Work, launcher: Connection, lifeline: int) -> NoReturn:
    """`lifeline` is a pipe that only the launcher can write to, and so ends when it does."""
    code = 1
    try:
        deadline = Deadline(work.timeout)
        signal.signal(signal.SIGTERM, lambda *_: deadline.cancel("SIGTERM"))
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
        threading.Thread(target=_die_with_launcher, args=(lifeline,), daemon=True).start()
        lock = threading.Lock()

        def tell(news: Heard | Ended) -> None:
            with lock, suppress(OSError):
                launcher.send(news)

        def listener(event: Event) -> None:
            if isinstance(event, Message) or (isinstance(event, StepEvent) and event.result):
                tell(Heard(work.id, event))

        tell(_outcome(work, deadline, listener))
        watchdog.dismiss()
        code = 0
    finally:
        os._exit(code)


def _die_with_launcher(lifeline: int) -> None:
    os.read(lifeline, 1)
    os.killpg(0, signal.SIGKILL)


def _outcome(work: Work, deadline: Deadline, listener: Listener) -> Ended:
    redactor = Redactor()
    report = ""
    try:
        errors = []
        if isinstance(work, Run):
            os.chdir(work.folder)
            result = run(work.request, redactor, deadline, listener)
            errors = result.errors
            report = formats.render("text", result) if result.report and result.worth_sending else ""
        elif isinstance(work, Drain):
            _drain(redactor, deadline, listener)
        else:
            _raise_alarm(work, redactor, listener)
    except Exception as error:
        errors = [explain(error, redactor)]
    status: Status = "failed" if errors else "ok"
    if errors and deadline.cancelled_by:
        status = "stopped"
    elif errors and not deadline.remaining:
        status, errors = "timeout", [timed_out(work.timeout), *errors]
    return Ended(work.id, status, clip("; ".join(errors), _DETAIL_LENGTH), clip(report, _REPORT_LENGTH))


def _drain(redactor: Redactor, deadline: Deadline, listener: Listener) -> None:
    from reach_ci.delivery.courier import Courier
    from reach_ci.scheduler.timetable import surroundings

    with closing(open_store(surroundings(say_nothing)[1])) as store:
        Courier(store, redactor, deadline, speaker(redactor, listener)).drain()


def _raise_alarm(work: Alarm, redactor: Redactor, listener: Listener) -> None:
    from reach_ci.runs.monitor import Monitor

    Monitor(work.url, redactor, speaker(redactor, listener)).ping("/fail", work.text)
