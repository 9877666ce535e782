"""What the `schedule` commands print."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import click

from reach_ci.cli.invocation import Invocation
from reach_ci.cli.progress import show_progress
from reach_ci.cli.streams import write
from reach_ci.core.errors import UsageError, explain
from reach_ci.core.events import Level, Message, Say, StepEvent
from reach_ci.core.markup import one_line
from reach_ci.core.yes_or_no import is_attended
from reach_ci.formats.json import dump
from reach_ci.redaction.speaker import speaker
from reach_ci.scheduler.output import Output
from reach_ci.scheduler.timetable import Timetable, UnfitSchedules, load_timetable

NONE_YET = "there are no schedules; add `schedules:` to agent_reach.yaml, or [[schedules]] to config.toml"

Row = dict[str, Any]


def load(
    invocation: Invocation,
    say: Say | None = None,
    *,
    settings_file: Path | None,
    python_path: tuple[Path, ...],
    only: str = "",
    may_be_empty: bool = False,
) -> Timetable:
    say = say or _log(invocation, "WARNING")
    timetable = load_timetable(settings_file, invocation.redactor, say, only=only, python_path=python_path)
    if not (timetable.names or may_be_empty):
        raise UsageError(NONE_YET)
    return timetable


def load_to_run(invocation: Invocation, say: Say | None = None, *, only: str = "", **where: Any) -> Timetable:
    """With `only`, that schedule is due."""
    try:
        return load(invocation, say, only=only, **where)
    except UnfitSchedules as refusal:
        from reach_ci.scheduler.unfit import tell_of_unfit

        if not is_attended():
            tell_of_unfit(refusal, invocation.redactor, _log(invocation, "WARNING"), is_due=bool(only))
        raise


def _log(invocation: Invocation, least: Level) -> Say:
    """Plain lines even on a terminal, where a live display would be redrawn for months."""
    shown = get_args(Level)[get_args(Level).index(least) :]

    def say(level: Level, text: str) -> None:
        if level in shown:
            invocation.complain(text, f"[{level}] ")

    return say


def service_output(invocation: Invocation, level: Level) -> Output:
    """One line for each run. Its steps are told only at DEBUG."""
    invocation.debug = level == "DEBUG"
    say = _log(invocation, level)

    def progress(name: str, event: Message | StepEvent) -> None:
        if isinstance(event, Message):
            say("DEBUG" if event.level == "INFO" else event.level, f"{name}: {event.text}")
        elif event.result:
            say("DEBUG", f"{name}: step {event.name} {event.result.status}")

    def report(text: str) -> None:
        try:
            write(sys.stdout, text)
        except OSError as error:
            say("ERROR", f"A report is only in the history: {explain(error)}")

    return Output(say, progress, report)


def one_run_output(invocation: Invocation, level: Level, report: Callable[[str], None]) -> Output:
    invocation.debug = level == "DEBUG"
    listener = click.get_current_context().with_resource(show_progress(level, sys.stdout))
    return Output(speaker(invocation.redactor, listener), lambda _, event: listener(event), report)


def show(rows: list[Row], format_name: str, lines: Callable[[Row], list[str]], nothing: str) -> None:
    if format_name == "json":
        write(sys.stdout, dump(rows), is_json=True)
    else:
        text = "".join(f"{line.rstrip()}\n" for row in rows for line in lines(row))
        write(sys.stdout, text or f"{nothing[0].upper()}{nothing[1:]}.\n")


def schedule_lines(row: Row) -> list[str]:
    last = row["last"]
    result = f"{last['status']} at {last['finished']}, run {last['run_id']}  {last['detail']}" if last else "never run"
    notes = ["OVERDUE: is a scheduler running?"] * row["overdue"] + ["running"] * row["running"]
    notes += [f"{row[key]:,} {key} in the last day" for key in ("missed", "skipped") if row[key]]
    return [
        one_line(f"{row['name']}: {row['recipe']}"),
        f"  when  {row['when']}",
        f"  next  {row['next']}",
        f"  last  {one_line(result)}",
        *([f"  note  {'; '.join(notes)}"] if notes else []),
    ]


def tick_lines(row: Row) -> list[str]:
    return [f"{row['due']}  {row['status']:7}  {row['run_id'] or '-':16}  {row['name']}  {one_line(row['detail'])}"]
