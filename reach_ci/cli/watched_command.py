"""Run the recipe `exec` in a command's place. The command runs whatever else fails, and its exit code is ours."""

import math
import os
import signal
import sys
import time
from contextlib import suppress

from msgspec import structs

from reach_ci.cli import exit_codes
from reach_ci.cli.invocation import Invocation
from reach_ci.cli.streams import write
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ToolError, UsageError, explain
from reach_ci.core.events import Event, Message, Preview
from reach_ci.core.foreground import Foreground
from reach_ci.core.markup import visible
from reach_ci.core.records import RunResult
from reach_ci.core.transcript import Copies, Transcript
from reach_ci.core.yes_or_no import is_attended
from reach_ci.runs.job_store import JobBusy
from reach_ci.runs.request import RunRequest
from reach_ci.runs.run import run
from reach_ci.runs.watch import Watch
from reach_ci.store.due_times import DueTime

_GRACE_SECONDS = 1800


def seconds_of(option: str, text: str) -> float:
    from reach_ci.core.durations import parse_duration

    try:
        return parse_duration(text)
    except UsageError as error:
        raise UsageError(f"{option}: {error}") from None


def due_time(every: str | None, cron: str | None, timezone: str | None, grace: str | None) -> DueTime | None:
    now, late = time.time(), _GRACE_SECONDS if grace is None else seconds_of("--grace", grace)
    if every is not None:
        if not (period := seconds_of("--every", every)):
            raise UsageError("--every must be more than 0")
        return DueTime(f"Every {every.strip()}", now + period, period, late)
    if cron is None:
        return None
    from reach_ci.scheduler.timing import parse_cron
    from reach_ci.scheduler.zones import parse_zone, system_zone

    named = timezone or os.environ.get("CRON_TZ")
    timing = parse_cron(cron, parse_zone(named) if named else system_zone())
    ticks = timing.after(now)
    first = next(ticks)
    return DueTime(str(timing), first, next(ticks) - first, late)


def run_watched(request: RunRequest, due: DueTime | None, invocation: Invocation, *, passes_output: bool) -> int:
    foreground, deadline = Foreground(passes_output=passes_output), Deadline()
    request = structs.replace(request, attended=is_attended())
    news: list[str] = []

    def listener(event: Event) -> None:
        if isinstance(event, Preview):
            news.append(event.text)
        elif isinstance(event, Message) and (event.level == "ERROR" or (request.attended and _is_notable(event))):
            invocation.complain(event.text, f"[{event.level}] ")

    with foreground.passing_signals(deadline):
        try:
            result = run(request, invocation.redactor, deadline, listener, watch=Watch(foreground, due))
        except (Exception, KeyboardInterrupt) as error:
            invocation.complain(explain(error))
            if foreground.code is None and not (foreground.stopped_by or isinstance(error, JobBusy)):
                _run_unwatched(request, foreground, invocation)
        else:
            _print(result, news, invocation, is_attended=request.attended)
    if foreground.stopped_by == signal.SIGINT and foreground.code in (None, 128 + signal.SIGINT):
        # Only so does a shell's loop around us stop.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    if foreground.code is None:
        return 128 + foreground.stopped_by if foreground.stopped_by else exit_codes.FAILED
    return foreground.code


def _is_notable(message: Message) -> bool:
    return message.level == "WARNING" or message.text.startswith("Waiting")


def _print(result: RunResult, news: list[str], invocation: Invocation, *, is_attended: bool) -> None:
    """A failure that a destination has heard of is not printed too, since cron would mail it."""
    own = [error for error in result.errors if error.startswith("step command failed")]
    if is_attended:  # The output is on the screen already.
        news = [] if own else news
        lines = [error.partition(":\n")[0] if error in own else error for error in result.errors]
    else:
        lines = result.errors if own != result.errors else []
    for text in news:
        with suppress(OSError):
            write(sys.stderr, f"{visible(text)}\n")
    for line in (line for line in lines if not any(line in text for text in news)):
        invocation.complain(line)


def _run_unwatched(request: RunRequest, foreground: Foreground, invocation: Invocation) -> None:
    """The last resort, as when the folder that we were started in is gone."""
    from reach_ci.core.process import ending
    from reach_ci.engine.steps.command import failure

    command, output, errors = request.vars["command"], Transcript(), Transcript()
    try:
        code = foreground.run(command, request.vars["command_timeout"] or math.inf, Copies([output], [errors]))
    except ToolError as error:
        invocation.complain(str(error))
        return
    if code != 0:
        how = "timed out" if code is None else ending(code)
        invocation.complain(failure(command[0], how, output, errors, invocation.redactor))
