"""The builtin `command.run`: a cron job's command, with the whole environment and no limit that was not asked for."""

import math
import os
import time
from collections import deque
from typing import Any

from reach_ci.calls.context import Context
from reach_ci.core.errors import TimedOut, ToolError
from reach_ci.core.process import ending, followed_by, stream_process
from reach_ci.core.retry import retry as with_retries
from reach_ci.core.transcript import Copies, Transcript
from reach_ci.redaction.redactor import Redactor

_EXCERPT_LENGTH = 1500
_NOT_FOUND = (126, 127)


def run_command(
    context: Context,
    *,
    command: list[str],
    timeout: float = 0,
    retry: int = 0,
    env: dict[str, str] | None = None,
    stdin: str = "",
    cwd: str = "",
) -> dict[str, Any]:
    """`timeout` is for each attempt, with 0 for none. Gives the `seconds` of the one that worked."""
    if not command:
        raise ToolError("input.command is empty; name a program")
    foreground = context.foreground
    context.redactor.add_variables(env or {})

    def apart(copies: Copies) -> int:
        stream = stream_process(
            command,
            context.deadline.within(timeout or math.inf),
            env={**os.environ, **(env or {})},
            stdin=stdin.encode(errors="replace"),
            cwd=os.path.expanduser(cwd) or None,
            copies=copies,
        )
        [finished] = deque(stream, maxlen=1)
        assert not isinstance(finished, bytes)
        return finished.code

    def attempt() -> dict[str, Any]:
        context.deadline.check()
        started, seconds, output, errors = time.monotonic(), timeout or math.inf, Transcript(), Transcript()
        copies = Copies([output, context.transcript], [errors, context.transcript])
        try:
            code = foreground.run(command, seconds, copies) if foreground else apart(copies)
            how = str(TimedOut(seconds)) if code is None else ending(code)
        except TimedOut as error:
            code, how = None, str(error)
        if code == 0:
            return {"seconds": time.monotonic() - started}
        stopped_by = foreground and foreground.stopped_by
        why = failure(command[0], how, output, errors, context.redactor)
        if output.size + errors.size > _EXCERPT_LENGTH:
            why += f"\nMore: agent-reach history logs {context.run_id}"
        retryable = not stopped_by and code not in _NOT_FOUND
        if retry and retryable and foreground and not foreground.can_try_again:
            raise ToolError(f"{why}\nNot tried again, as its output went into a pipe; put the pipe inside sh -c '...'")
        raise ToolError(why, retryable=retryable)

    return with_retries(attempt, context.deadline, retries=retry)


def failure(program: str, how: str, output: Transcript, errors: Transcript, redactor: Redactor) -> str:
    """With the lines that explain it. The streams are ranked apart, since chance decides how they mix."""
    of_errors = _best_lines(errors, _EXCERPT_LENGTH - min(output.size, _EXCERPT_LENGTH // 2), redactor)
    of_output = _best_lines(output, _EXCERPT_LENGTH - len(of_errors), redactor)
    return followed_by(f"{program} {how}", [*of_output.splitlines(), *of_errors.splitlines()])


def _best_lines(printed: Transcript, budget: int, redactor: Redactor) -> str:
    if not printed.size:
        return ""
    from reach_ci.diagnose.evidence import examine
    from reach_ci.diagnose.excerpt import excerpt

    return excerpt(examine([printed.kept], budget, redactor).candidates, budget, redactor)
