"""Which steps failed, in a log from GitHub's runner."""

from collections.abc import Sequence

from reach_ci.forges.ci_log import CiStep, MarkedLine

_AFTERWARDS = ("Post job cleanup.", "Cleaning up orphan processes")


def failed_steps(lines: Sequence[MarkedLine]) -> list[CiStep]:
    starts = [
        index
        for index, line in enumerate(lines)
        if (line.tag == "group" and line.text.startswith("Run ") and _has_header(lines, index))
        or line.text in _AFTERWARDS
    ]
    steps = []
    for start, end in zip([-1, *starts], [*starts, len(lines)], strict=True):
        errors = [index for index in range(start + 1, end) if lines[index].text.startswith("##[error]")]
        if not errors:
            continue
        title = start if start >= 0 and lines[start].tag else None
        header = range(start + 1, errors[0]) if title is not None else ()
        output = next((index for index in header if lines[index].tag == "endgroup"), start) + 1
        last = next((index for index in reversed(errors) if lines[index].is_exit), errors[-1])
        steps.append(CiStep(title, output, last + 1))
    return steps


def _has_header(lines: Sequence[MarkedLine], title: int) -> bool:
    """A script can print a group called "Run ..." too, but only the runner's holds the step's shell or inputs."""
    for index in range(title + 1, min(title + 500, len(lines))):
        line = lines[index]
        if line.tag or line.is_gap or line.text.startswith(("shell: ", "with:", "env:")):
            return not line.tag or index - title <= 2
    return False
