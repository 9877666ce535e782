"""A log's lines, and which of its steps failed."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from reach_ci.core.markup import visible
from reach_ci.core.text import clip
from reach_ci.diagnose.runner_markup import split_tag
from reach_ci.diagnose.signals import SignalKind, classify

GAP = "…"
_LONGEST_LINE = 500
_ENORMOUS_LINE = 4000

_QUOTED_SOURCE = re.compile(r" +--> | *\d* +\|(?: |$)| += (?:note|help):")
_TEST_EDGE = re.compile(r"(?:(?P<starts>=== RUN|\[ RUN +\])|--- PASS:|\[ +OK \]) +(?P<name>\S+)")
_GITHUB_AFTERWARDS = ("Post job cleanup.", "Cleaning up orphan processes")
_GITLAB_SCRIPT = 'Executing "step_script"'
_GITLAB_STAGES = re.compile(r'Preparing the "|Preparing environment|Getting source from Git|Downloading artifacts$')
_GITLAB_AFTERWARDS = re.compile(
    r"Running after[_ ]script|Uploading artifacts for failed|Saving cache for failed"
    r"|Cleaning up (?:project dir|file based)"
)


class LogLine(NamedTuple):
    text: str
    kind: SignalKind
    test: str = ""
    tag: str = ""


class CiStep(NamedTuple):
    """`title` is the index of the line that names it, if one does. Its own output is `lines[start:end]`."""

    title: int | None
    start: int
    end: int


def read_lines(runs: Iterable[str]) -> list[LogLine]:
    """`runs` must be redacted already, since long lines are cut here. Blank lines are dropped."""
    lines: list[LogLine] = []
    for run in runs:
        lines += [LogLine(GAP, SignalKind.ROUTINE)] if lines else []
        for raw in run.split("\n"):
            tag, text = split_tag(raw.rstrip())
            if text or tag:
                text = _shortened(text)
                lines.append(LogLine(text, *classify(text), tag))
    _calm_routine_output(lines)
    return lines


def _shortened(text: str) -> str:
    if len(text) > _ENORMOUS_LINE:  # The reader may have cut it, so its end could be half of a secret.
        text = text[: _LONGEST_LINE - len(GAP)] + GAP
    return clip(visible(text), _LONGEST_LINE)


def _calm_routine_output(lines: list[LogLine]) -> None:
    """The source that a warning quotes is routine too, and so is all that a test printed before it passed."""
    running: tuple[str, int] = ("", 0)
    for index, line in enumerate(lines):
        first = index + 1
        if index and lines[index - 1].kind is SignalKind.ROUTINE and _QUOTED_SOURCE.match(line.text):
            first = index
        elif line.kind is SignalKind.ROUTINE and (edge := _TEST_EDGE.search(line.text)):
            if edge["starts"]:
                running = (edge["name"], index)
            elif edge["name"] == running[0]:
                first, running = running[1], ("", 0)
        for each in range(first, index + 1):
            if lines[each].kind is not SignalKind.ROUTINE and not lines[each].test:
                lines[each] = lines[each]._replace(kind=SignalKind.ROUTINE)


def failed_steps(lines: list[LogLine]) -> list[CiStep]:
    """A log that shows no steps is one step."""
    return _on_gitlab(lines) or _on_github(lines) or [CiStep(None, 0, len(lines))]


def _on_github(lines: list[LogLine]) -> list[CiStep]:
    starts = [
        index
        for index, line in enumerate(lines)
        if (line.tag == "group" and line.text.startswith("Run ") and _has_header(lines, index))
        or line.text in _GITHUB_AFTERWARDS
    ]
    steps = []
    for start, end in zip([-1, *starts], [*starts, len(lines)], strict=True):
        errors = [index for index in range(start + 1, end) if lines[index].text.startswith("##[error]")]
        if not errors:
            continue
        title = start if start >= 0 and lines[start].tag else None
        header = range(start + 1, errors[0]) if title is not None else ()
        output = next((index for index in header if lines[index].tag == "endgroup"), start) + 1
        last = next((index for index in reversed(errors) if lines[index].kind is SignalKind.EXIT), errors[-1])
        steps.append(CiStep(title, output, last + 1))
    return steps


def _has_header(lines: list[LogLine], title: int) -> bool:
    """A script can print a group called "Run ..." too, but only the runner's holds the step's shell or inputs."""
    for index in range(title + 1, min(title + 500, len(lines))):
        line = lines[index]
        if line.tag or line.text.startswith(("shell: ", "with:", "env:", GAP)):
            return not line.tag or index - title <= 2
    return False


def _on_gitlab(lines: list[LogLine]) -> list[CiStep]:
    """The last command before the runner began to tidy up."""
    verdict = next((index for index, line in enumerate(lines) if line.text.startswith("ERROR: Job failed")), None)
    script = next((index for index, line in enumerate(lines) if line.text.startswith(_GITLAB_SCRIPT)), None)
    if verdict is None and script is None:
        return []
    last = len(lines) if verdict is None else verdict
    before = range(script or 0, last)
    end = next((index for index in before if _GITLAB_AFTERWARDS.match(lines[index].text)), last)
    earlier = range(end - 1, (script or 0) - 1, -1)
    titles = (
        [index for index in earlier if lines[index].tag == "script"]
        or [index for index in earlier if lines[index].text.startswith("$ ")]  # The log has lost its colours.
        or [index for index in earlier if index == script or _GITLAB_STAGES.match(lines[index].text)]
    )
    return [CiStep(titles[0], titles[0] + 1, end) if titles else CiStep(None, 0, end)]
