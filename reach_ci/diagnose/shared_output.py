"""What tests printed, where the runner does not say which did. It may explain a failure, but is blamed for none."""

import re
from collections.abc import Iterator

from reach_ci.diagnose.signals import LogLine

_JEST_HEADING = re.compile(r"  \u25cf | ?\S")
_NODES_LAST_COUNT = ("# duration_ms ", "\u2139 duration_ms ")
_NODES_VERDICT = re.compile(r" *+(?:[\u2714\u2716] |(?:not )?ok \d)")
_FRAME = re.compile(r"#? ++at ")
_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")


def shared_output(lines: list[LogLine]) -> set[int]:
    return {*_of_jest(lines), *_of_node(lines)}


def _of_jest(lines: list[LogLine]) -> Iterator[int]:
    is_console = False
    for index, line in enumerate(lines):
        if _JEST_HEADING.match(line.text):
            is_console = line.text == "  \u25cf Console"
        elif is_console:
            yield index


def _of_node(lines: list[LogLine]) -> Iterator[int]:
    """A file that crashes as it loads counts as a test, and what it printed is all that there is of its failure."""
    is_nodes = any(line.text.startswith(_NODES_LAST_COUNT) for line in lines)
    if not is_nodes or any(_SCRIPT.search(line.test) for line in lines if line.test):
        return
    is_under_verdict = False
    for index, line in enumerate(lines):
        if _NODES_VERDICT.match(line.text):
            is_under_verdict = True
        elif line.text[:1].strip():
            is_under_verdict = False
        if not is_under_verdict and _FRAME.match(line.text):
            yield index
