"""A log's lines, and which of its steps failed."""

from collections.abc import Iterable

from reach_ci.core.markup import visible
from reach_ci.core.text import clip
from reach_ci.diagnose.passed_output import attribute
from reach_ci.diagnose.runner_markup import split_tag
from reach_ci.diagnose.signals import GAP, LogLine, SignalKind, classify
from reach_ci.forges.ci_log import CiStep
from reach_ci.forges.platform import platforms

_LONGEST_LINE = 500
_ENORMOUS_LINE = 4000


def read_lines(runs: Iterable[str]) -> list[LogLine]:
    """`runs` must be redacted already, since long lines are cut here. Blank lines are dropped, in a box too."""
    lines: list[LogLine] = []
    for run in runs:
        lines += [LogLine(GAP, SignalKind.ROUTINE)] if lines else []
        for raw in run.split("\n"):
            tag, text = split_tag(raw.rstrip())
            if text.strip("\u2502") or tag:
                text = _shortened(text)
                lines.append(LogLine(text, *classify(text), tag))
    attribute(lines)
    return lines


def _shortened(text: str) -> str:
    if len(text) > _ENORMOUS_LINE:  # The reader may have cut it, so its end could be half of a secret.
        text = text[: _LONGEST_LINE - len(GAP)] + GAP
    return clip(visible(text), _LONGEST_LINE)


def failed_steps(lines: list[LogLine]) -> list[CiStep]:
    """A log file may come from any forge's runner. One that shows no steps is one step."""
    by_runner = (platform.failed_steps(lines) for platform in platforms())
    return next(filter(None, by_runner), [CiStep(None, 0, len(lines))])
