"""What every call from Python starts and ends with."""

from collections.abc import Iterator
from contextlib import contextmanager

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ReachError
from reach_ci.redaction.redactor import Redactor


@contextmanager
def guarded() -> Iterator[tuple[Redactor, Deadline]]:
    """An error leaves redacted. After Ctrl-C, the work on other threads ends too."""
    redactor, deadline = Redactor(), Deadline()
    try:
        yield redactor, deadline
    except ReachError as error:
        error.args = (redactor.text(str(error)),)
        raise
    finally:
        deadline.cancel("the caller")
