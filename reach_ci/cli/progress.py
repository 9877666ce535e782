"""Progress on standard error: live on a terminal, plain lines elsewhere."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO, get_args

from reach_ci.cli.shown_events import Shown, answer
from reach_ci.cli.streams import is_terminal, write, write_exactly
from reach_ci.core.events import (
    AnswerDraft,
    Event,
    Level,
    Listener,
    Message,
    Preview,
    Question,
    RunnerCommand,
    StepEvent,
)
from reach_ci.core.markup import one_line, visible

_LEVELS: tuple[Level, ...] = get_args(Level)


@contextmanager
def show_progress(level: Level, runner_stream: TextIO) -> Iterator[Listener]:
    shown = _LEVELS[_LEVELS.index(level) :]
    lock = threading.Lock()

    def plain(event: Shown) -> None:
        if isinstance(event, Question):
            answer(event)
        elif not isinstance(event, AnswerDraft) and (line := _plain_line(event)):
            with lock, suppress(OSError):  # A closed log must not stop a run half-way.
                write(sys.stderr, f"{line}\n")

    def filtered(display: Callable[[Shown], None]) -> Listener:
        def listener(event: Event) -> None:
            if isinstance(event, RunnerCommand):
                write_exactly(runner_stream, f"{event.line}\n")
            elif isinstance(event, Preview):
                write(runner_stream, f"{visible(event.text)}\n\n")
            elif isinstance(event, Question) or getattr(event, "level", "INFO") in shown:
                display(event)

        return listener

    # Some runners give a job a terminal, and would log each turn of a spinner.
    if "INFO" in shown and is_terminal(sys.stderr) and not os.environ.get("CI"):
        from reach_ci.cli.terminal import live_progress

        with live_progress() as live:
            yield filtered(live)
    else:
        yield filtered(plain)


def _plain_line(event: Message | StepEvent) -> str:
    if isinstance(event, Message):
        return f"[{event.level}] {visible(event.text)}"
    if event.result is None:
        return ""
    # A failure's detail comes at the end of the run, once.
    why = f" ({one_line(event.result.detail)})" if event.result.status in ("skipped", "recovered") else ""
    return f"[STEP {event.number}/{event.total}] {event.name} -> {event.tool}... {event.result.status.upper()}{why}"
