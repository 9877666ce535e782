"""Run a recipe for a command: signals, progress, output and the exit code."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NoReturn

import click

from reach_ci import formats
from reach_ci.cli import exit_codes
from reach_ci.cli.invocation import Invocation
from reach_ci.cli.progress import show_progress
from reach_ci.cli.streams import is_terminal, write
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ReachError, UsageError
from reach_ci.core.events import Level
from reach_ci.core.records import RunResult, Severity, rank
from reach_ci.core.yes_or_no import is_attended
from reach_ci.runs.request import RunRequest, job_name_for_a_run
from reach_ci.runs.run import run

if TYPE_CHECKING:
    from reach_ci.store.database import Store

Gate = Severity | Literal["never"]

_SECONDS_TO_STOP = 3


def run_and_exit(
    recipe: str,
    *,
    format_name: str,
    output: Path | None,
    save: list[tuple[str, Path]],
    fail_on: Gate,
    quiet: bool,
    log_level: Level | None,
    store: "Store | None" = None,
    **request: Any,
) -> NoReturn:
    context = click.get_current_context()
    invocation: Invocation = context.obj
    invocation.debug = log_level == "DEBUG"
    files = [*save, (format_name, output)] if output else save
    for _, file in files:
        if file.is_dir() or not os.access(file if file.exists() else file.parent, os.W_OK):
            raise UsageError(f"cannot write to {file}; create its folder, or choose another file")
    deadline = Deadline()
    # The runner reads both streams, and a program may be reading standard output.
    runner_stream = sys.stdout if output or format_name == "text" else sys.stderr
    progress = show_progress(log_level or ("ERROR" if quiet else "INFO"), runner_stream)
    request["name"] = job_name_for_a_run(request.get("name", "")) if not request.get("resume") else request["name"]
    asked = RunRequest(recipe=recipe, debug=invocation.debug, attended=is_attended(), **request)
    with _cancel_on_signals(deadline), progress as listener:
        result = run(asked, invocation.redactor, deadline, listener, store)
    try:
        for name, file in files:
            _save(result, name, file)
        if not output:
            _print(result, format_name, quiet=quiet)
    except OSError as error:
        from reach_ci.runs.past import is_stored

        rescue = f"; `agent-reach history show {result.run_id}` has the result" if is_stored(result.run_id) else ""
        raise ReachError(f"{error.strerror}{rescue}") from None
    finally:
        for problem in result.errors:
            invocation.complain(problem)
    context.exit(_exit_code(result, fail_on))


def _exit_code(result: RunResult, fail_on: Gate) -> int:
    if result.status != "ok":
        return exit_codes.FAILED
    severities = [finding.severity for finding in result.report.findings] if result.report else []
    if result.report and result.report.severity != "info":
        severities.append(result.report.severity)
    reached = fail_on != "never" and any(rank(severity) >= rank(fail_on) for severity in severities)
    return exit_codes.FINDINGS if reached else exit_codes.DONE


def _save(result: RunResult, format_name: str, file: Path) -> None:
    try:
        file.write_bytes(formats.render(format_name, result).encode(errors="backslashreplace"))
    except OSError as error:
        _print(result, format_name, quiet=False)
        raise ReachError(f"cannot write {file} ({error.strerror}), so the result was printed instead") from None


def _print(result: RunResult, format_name: str, *, quiet: bool) -> None:
    # A script that asked for another format parses the output, and needs it even on a quiet day.
    if quiet and format_name == "text" and not (result.report and result.worth_sending):
        return
    if format_name == "text" and is_terminal(sys.stdout):
        from reach_ci.cli.terminal import render_for_terminal

        write(sys.stdout, render_for_terminal(result))
    else:
        write(sys.stdout, formats.render(format_name, result), is_json=format_name in formats.JSON_FORMATS)


@contextmanager
def _cancel_on_signals(deadline: Deadline) -> Iterator[None]:
    """The first signal asks each step to end its processes. A second one, or a step that hangs, forces the exit."""

    def handle(number: int, _frame: object) -> None:
        if deadline.cancelled_by:
            raise KeyboardInterrupt
        deadline.cancel(signal.Signals(number).name)
        signal.signal(signal.SIGALRM, handle)
        signal.alarm(_SECONDS_TO_STOP)

    # Under nohup, a hang-up stays ignored.
    hang_up = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
    previous = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM, *hang_up)}
    try:
        yield
    finally:
        signal.alarm(0)
        for number, handler in previous.items():
            signal.signal(number, handler)
