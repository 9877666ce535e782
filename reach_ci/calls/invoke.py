"""Timeout, retry and fallback, for every call."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct, structs

from reach_ci.calls.context import Context
from reach_ci.core.checkpoints import Checkpoints
from reach_ci.core.errors import TimedOut, ToolError
from reach_ci.core.retry import FIRST_PAUSE, retry


class Callee(Struct, frozen=True):
    """`function` must return soon after its context's deadline."""

    name: str
    function: Callable[[dict[str, Any], Context], Any]
    timeout: float
    retries: int = 0
    first_pause: float = FIRST_PAUSE


class CallOutcome(Struct, frozen=True):
    """`errors` has the last failure of each tool that gave up. With none left to try, `succeeded` is false.

    `checkpoints` are the last attempt's, for the caller to adopt if it uses that attempt's output.
    """

    succeeded: bool
    output: Any
    attempts: int
    errors: list[ToolError]
    checkpoints: Checkpoints


def invoke(tools: Sequence[Callee], arguments: dict[str, Any], context: Context) -> CallOutcome:
    """Call the first tool, and each later one as the fallback of the one before."""
    attempts = 0
    trial = context.checkpoints
    errors: list[ToolError] = []

    def attempt(tool: Callee) -> Any:
        nonlocal attempts, trial
        attempts += 1
        trial = context.checkpoints.on_trial()
        deadline, has_fallback = context.deadline.within(tool.timeout), tool is not tools[-1]
        try:
            return tool.function(
                arguments, structs.replace(context.within(deadline), has_fallback=has_fallback, checkpoints=trial)
            )
        except TimedOut as error:
            raise ToolError(f"{error}; raise {deadline.setting} if it needs longer", retryable=True) from None

    def call(tool: Callee) -> Any:
        def announce(error: ToolError, pause: float) -> None:
            context.say("WARNING", f"Trying {tool.name} again in {pause:g} s: {error}")

        return retry(
            lambda: attempt(tool),
            context.deadline,
            retries=tool.retries,
            first_pause=tool.first_pause,
            on_retry=announce,
        )

    for tool in tools:
        try:
            return CallOutcome(True, call(tool), attempts, errors, trial)
        except ToolError as error:
            errors.append(error)
    return CallOutcome(False, None, attempts, errors, trial)
