"""The failures that users are told about. Any other exception is a bug."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple


class ReachError(Exception):
    """A failure whose message names the cause and the cure."""


class UsageError(ReachError):
    """The command line, the settings or a recipe is wrong."""


class Fault(NamedTuple):
    """One mistake in a file."""

    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


class FileFaults(UsageError):
    """Every mistake found in a file, one to a line."""

    def __init__(self, faults: Iterable[Fault], *, is_cut: bool = False) -> None:
        self.faults = sorted(set(faults))
        if is_cut:
            self.faults.append(self.faults[-1]._replace(message="there may be more faults; mend these first"))
        super().__init__("\n".join(map(str, self.faults)))


class ToolError(ReachError):
    """A call failed.

    `retryable` says whether the same call could succeed later, and `retry_after` how many seconds the far side
    asked for. `partial` is what the call achieved: later steps may use it, but the run still fails.
    """

    def __init__(
        self, message: str, *, retryable: bool = False, retry_after: float | None = None, partial: Any = None
    ) -> None:
        super().__init__(message)
        self.retryable = retryable
        self.retry_after = retry_after
        self.partial = partial


class RateLimited(ToolError):
    """The far side is well, and will answer after a pause."""


class TimedOut(ToolError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"timed out after {seconds:g} s", retryable=True)


class RequireConfirmation(ReachError):
    """A tool wants consent. On a yes the `callback` does the work, or else the tool is called again, `confirmed`."""

    def __init__(self, question: str = "Go ahead?", callback: Callable[[], Any] | None = None) -> None:
        super().__init__(question)
        self.callback = callback


def reported_error(result: object) -> object:
    """The failure that a function returned instead of raising it, if there is one."""
    if isinstance(result, dict) and (result.get("error") or result.get("status") == "error"):
        return result.get("error") or result.get("message") or result
    return None


class Cancelled(ReachError):
    """The run was told to stop. Retries, fallbacks and error handlers do not apply."""


def explain(error: BaseException) -> str:
    """What to tell the user of any exception. It is not redacted yet."""
    if isinstance(error, KeyboardInterrupt):
        return "interrupted"
    if isinstance(error, MemoryError):
        return "out of memory; give the process more, or give it less at once"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"a bug in reach-ci, {error!r}; --log-level DEBUG shows where" if is_bug(error) else str(error)


def is_bug(error: BaseException) -> bool:
    return not isinstance(error, ReachError | OSError | MemoryError | KeyboardInterrupt)
