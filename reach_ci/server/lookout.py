"""While the server runs, it tells of jobs that did not."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from reach_ci.config.environment import Environment
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ReachError
from reach_ci.core.events import Level
from reach_ci.redaction.redactor import Redactor
from reach_ci.runs.lookout import tell_of_overdue
from reach_ci.store.database import Store

_SECONDS_BETWEEN_LOOKS = 10
_SECONDS_TO_END = 1

_log = logging.getLogger(__name__)


@contextmanager
def looking_out(store: Store) -> Iterator[None]:
    environment, deadline, has_ended = Environment.of(), Deadline(), threading.Event()

    def look_out() -> None:
        known: list[str] = []
        while not has_ended.is_set():
            problems = _look(store, environment, deadline)
            for problem in (each for each in problems if each not in known and not has_ended.is_set()):
                _log.warning("%s", problem)
            known = problems
            has_ended.wait(_SECONDS_BETWEEN_LOOKS)

    thread = threading.Thread(target=look_out, daemon=True)
    thread.start()
    try:
        yield
    finally:
        has_ended.set()
        deadline.cancel("the server's shutdown")
        thread.join(_SECONDS_TO_END)


def _look(store: Store, environment: Environment, deadline: Deadline) -> list[str]:
    redactor = Redactor()

    def say(level: Level, text: str) -> None:
        _log.log(logging.DEBUG if level in ("DEBUG", "INFO") else logging.WARNING, "%s", redactor.text(text))

    try:
        return tell_of_overdue(store, environment, redactor, say, deadline)
    except (ReachError, OSError) as error:
        return [redactor.text(f"Cannot look for overdue jobs: {error}")]
