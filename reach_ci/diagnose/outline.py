"""A log's lines, and which of its steps failed."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from reach_ci.core.markup import visible
from reach_ci.core.text import clip
from reach_ci.diagnose.runner_markup import split_tag
from reach_ci.diagnose.signals import SignalKind, classify
from reach_ci.forges.ci_log import CiStep
from reach_ci.forges.platform import platforms

GAP = "…"
_LONGEST_LINE = 500
_ENORMOUS_LINE = 4000

_QUOTED_SOURCE = re.compile(r" +--> | *\d* +\|(?: |$)| += (?:note|help):")
_TEST_EDGE = re.compile(r"(?:(?P<starts>=== RUN|\[ RUN +\])|--- PASS:|\[ +OK \]) +(?P<name>\S+)")


class LogLine(NamedTuple):
    text: str
    kind: SignalKind
    test: str = ""
    tag: str = ""

    @property
    def is_exit(self) -> bool:
        return self.kind is SignalKind.EXIT

    @property
    def is_gap(self) -> bool:
        return self.text.startswith(GAP)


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
    """A log file may come from any forge's runner. One that shows no steps is one step."""
    by_runner = (platform.failed_steps(lines) for platform in platforms())
    return next(filter(None, by_runner), [CiStep(None, 0, len(lines))])
