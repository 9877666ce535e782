"""Live progress and a coloured report, for a person at a terminal."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, RenderableType
from rich.markdown import Markdown
from rich.padding import Padding
from rich.progress import Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn
from rich.text import Text

from reach_ci.cli.shown_events import Shown, answer
from reach_ci.core.events import AnswerDraft, Message, Question
from reach_ci.core.markup import one_line, visible
from reach_ci.core.records import RunResult
from reach_ci.formats import text
from reach_ci.formats.safe_markdown import inert_parser

_STYLES = {
    "critical": "bold red",
    "major": "red",
    "minor": "yellow",
    "info": "blue",
    "title": "bold",
    "place": "cyan",
    "aside": "dim",
    "suggestion": "green",
    "DEBUG": "dim",
    "INFO": "dim",
    "WARNING": "yellow",
    "ERROR": "red",
}
_DRAFT_LENGTH = 4000
_MARKS = {"ok": ("✓", "green"), "recovered": ("↻", "yellow"), "skipped": ("-", "dim"), "failed": ("✗", "red")}


def _console(*, stderr: bool) -> Console:
    return Console(stderr=stderr, highlight=False, color_system=None if os.environ.get("NO_COLOR") else "auto")


class _Progress(Progress):
    """Below the running steps, the end of what a model is writing. The finished report then takes its place."""

    draft = ""

    def get_renderables(self) -> Iterator[RenderableType]:
        yield from super().get_renderables()
        if self.draft:
            yield from Text(self.draft.rstrip()).wrap(self.console, self.console.width)[
                -max(self.console.height // 2, 1) :
            ]


@contextmanager
def live_progress() -> Iterator[Callable[[Shown], None]]:
    columns = (SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn())
    progress = _Progress(*columns, console=_console(stderr=True), transient=True, redirect_stdout=False)
    tasks: dict[int, TaskID] = {}
    lock = threading.Lock()

    def show(event: Shown) -> None:
        with lock:
            if isinstance(event, AnswerDraft):
                progress.draft = (progress.draft + visible(event.text))[-_DRAFT_LENGTH:]
            elif isinstance(event, Question):
                progress.stop()
                answer(event)
                progress.start()
            elif isinstance(event, Message):
                progress.console.print(Text(visible(event.text), _STYLES[event.level]))
            elif event.result is None:
                tasks[event.number] = progress.add_task(one_line(event.name), total=None)
            else:
                if event.number in tasks:
                    progress.remove_task(tasks.pop(event.number))
                result, progress.draft = event.result, ""
                aside = (
                    one_line(result.detail) if result.status in ("skipped", "recovered") else f"{result.seconds:.1f} s"
                )
                progress.console.print(
                    Text.assemble(_MARKS[result.status], f" {one_line(event.name)} ", (aside, "dim"))
                )

    with progress:
        yield show


def render_for_terminal(result: RunResult) -> str:
    console = _console(stderr=False)

    def paint(piece: str, role: str) -> str:
        with console.capture() as capture:
            if role == "markdown":
                console.print(_markdown(piece))
            elif role == "prose":
                console.print(Padding(Text(piece.replace("\n    ", "\n").lstrip()), (0, 0, 0, 4), expand=False))
            else:
                console.print(Text(piece, _STYLES[role]), end="", soft_wrap=True)
        return "\n".join(line.rstrip() for line in capture.get().rstrip("\n").split("\n"))

    return "\n" + text.render(result, paint)


def _markdown(source: str) -> Markdown:
    markdown = Markdown("", hyperlinks=False)
    markdown.parsed = inert_parser().parse(source)
    # Line breaks are kept, because a body is often a command's output.
    for token in (child for block in markdown.parsed for child in block.children or ()):
        if token.type == "softbreak":
            token.type = "hardbreak"
    return markdown
