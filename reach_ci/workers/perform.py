"""Take a queued run to its end. Every kind of worker calls this, and keeps others off the run meanwhile."""

import math
import threading
from contextlib import suppress

import msgspec

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ToolError, UsageError, explain
from reach_ci.core.events import Event, Listener, Message, StepEvent, say_nothing
from reach_ci.core.text import clip
from reach_ci.redaction.redactor import Redactor
from reach_ci.runs.run import run
from reach_ci.store import metrics, queued_runs
from reach_ci.store.database import Store
from reach_ci.store.errors import StoreError
from reach_ci.workers.queue import request_from

# A queued run that takes its process down must not do so for ever.
ATTEMPT_LIMIT = 5
MESSAGE_LIMIT = 1000

_ERROR_LENGTH = 8000


class _Interrupted(BaseException):
    """Leaves a run unfinished, so that it is not reported as failed and can be resumed."""


def in_words(error: Exception, redactor: Redactor) -> str:
    return clip(redactor.text(explain(error)), _ERROR_LENGTH)


def perform(store: Store, run_id: str, stop: Deadline, listener: Listener | None = None) -> queued_runs.Status:
    """The queued run's status afterwards. Cancelling `stop` ends its steps and leaves it "queued", to be resumed.

    A queued run that has ended is left alone. After a `StoreError`, call again: no finished step is repeated.
    """
    if not (started := queued_runs.start(store, run_id)):
        queued_run = queued_runs.find(store, run_id)
        return queued_run.status if queued_run else "failed"
    queued_run, request = started
    if queued_run.attempts > ATTEMPT_LIMIT:
        why = f"given up, because its process died {ATTEMPT_LIMIT} times; check its memory use"
        _tell_of_crash(store, queued_run, request, why)
        return _fail(store, run_id, why)
    redactor = Redactor()
    progress = _Progress(store, run_id, stop, listener)
    progress.note("status", {"status": "running"})
    deadline = Deadline(queued_run.timeout or math.inf, stop, "the schedule's timeout or the server's --timeout")
    try:
        result = run(request_from(store, run_id, request), redactor, deadline, progress, store)
    except StoreError:
        with suppress(StoreError):
            queued_runs.take_back_attempt(store, run_id)
        raise
    except (_Interrupted, Exception) as error:
        if isinstance(error, Exception) and not stop.cancelled_by:
            return _fail(store, run_id, in_words(error, redactor), timed_out=not deadline.remaining)
        progress.note("status", {"status": "queued"})
        with store.transaction():
            queued_runs.take_back_attempt(store, run_id)
            queued_runs.put_back(store, run_id)
        return "queued"
    errors = clip("\n".join(result.errors), _ERROR_LENGTH)
    queued_runs.end(store, run_id, result.status, errors, timed_out=bool(errors) and not deadline.remaining)
    return result.status


def _tell_of_crash(store: Store, queued_run: queued_runs.QueuedRun, stored: str, why: str) -> None:
    from reach_ci.alerts.raising import broken_off
    from reach_ci.runs.notice import tell

    alert = msgspec.structs.replace(broken_off("crashed", why), run=queued_run.id)
    with suppress(UsageError, ToolError):
        request = request_from(store, queued_run.id, stored)
        tell(request, alert, Redactor(), say_nothing, store=store, queue=queued_run.queue if store.is_shared else None)


def _fail(store: Store, run_id: str, error: str, *, timed_out: bool = False) -> queued_runs.Status:
    with store.transaction():
        if queued_runs.end(store, run_id, "failed", error, timed_out=timed_out):
            metrics.count_failure(store)
    return "failed"


class _Progress:
    """Events go through the store, so that a server in another process or on another machine can stream them."""

    def __init__(self, store: Store, run_id: str, stop: Deadline, listener: Listener | None) -> None:
        self._store = store
        self._run_id = run_id
        self._listener = listener
        self._stop = stop
        self._under_way: set[int] = set()
        self._is_cut = False
        self._messages = 0
        self._lock = threading.Lock()

    def __call__(self, event: Event) -> None:
        if isinstance(event, StepEvent):
            self._step(event)
        elif isinstance(event, Message) and event.level != "DEBUG" and self._messages < MESSAGE_LIMIT:
            self._messages += 1
            self.note("log", {"level": event.level, "text": event.text})
        if self._listener:
            self._listener(event)

    def _step(self, event: StepEvent) -> None:
        if not event.result:
            self._under_way.add(event.number)
        else:
            self._under_way.discard(event.number)
            self._is_cut |= bool(self._stop.cancelled_by) and event.result.status in ("failed", "skipped")
        if not self._is_cut:
            outcome = msgspec.structs.asdict(event.result) if event.result else {"status": "running"}
            outcome.pop("detail", None)  # It may hold a secret that the redactor learns of only later.
            self.note("step", {"number": event.number, "total": event.total, "name": event.name} | outcome)
        elif not self._under_way:
            # Only the thread that walks the graph tells of steps, so this unwinds the run and no step's thread.
            raise _Interrupted

    def note(self, kind: str, data: dict[str, object]) -> None:
        with self._lock, suppress(StoreError):  # Progress that nobody sees is no reason to stop.
            queued_runs.add_event(self._store, self._run_id, kind, data)
