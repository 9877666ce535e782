"""What one log says: the failed steps, tests and files, and the lines that show it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from reach_ci.core.records import fingerprint
from reach_ci.diagnose.excerpt import Candidate, best_first
from reach_ci.diagnose.go_events import decode_go_events
from reach_ci.diagnose.junit import decode_junit, with_xml_line_ends
from reach_ci.diagnose.outline import failed_steps, read_lines
from reach_ci.diagnose.places import place_in
from reach_ci.diagnose.ranking import rank
from reach_ci.diagnose.runner_markup import strip_markup
from reach_ci.diagnose.shared_output import shared_output
from reach_ci.diagnose.shrink_log import sift
from reach_ci.diagnose.signals import LogLine, SignalKind, steady
from reach_ci.diagnose.terraform_events import decode_terraform_events
from reach_ci.forges.ci_log import CiStep
from reach_ci.redaction.redactor import Redactor

_STATEMENTS = (SignalKind.TEST, SignalKind.ERROR, SignalKind.DETAIL)
_LAST_WORDS = 15
_NEAR = 12
_CUT_NOTICE = "Job's log exceeded limit of"
_LINES_OF_A_NOTICE = 6
_TITLE_PARTS = re.compile(r" [>\u203a] ")
# These name a file on the way, and not at fault.
_IN_PASSING = re.compile(r".{0,40}\b(?:INFO|DEBUG|TRACE)\b(?!\])|(?:In file included| +) from \S+:\d+[,:]$")


class Evidence(NamedTuple):
    """`signature` is the same for two runs of one failure. A log `is_cut` if the runner dropped its end."""

    steps: list[str]
    tests: list[str]
    files: list[str]
    candidates: list[Candidate]
    signature: str
    shows_failure: bool
    is_cut: bool = False


def examine(blocks: Iterable[bytes], budget: int, redactor: Redactor) -> Evidence:
    plain = decode_junit(decode_terraform_events(decode_go_events(strip_markup(with_xml_line_ends(blocks)))))
    lines = read_lines(map(redactor.text, sift(plain)))
    steps = failed_steps(lines)
    if any(line.text.startswith(_CUT_NOTICE) for line in lines[-_LINES_OF_A_NOTICE:]):
        # The job went on after these lines, so nothing in them can be blamed.
        candidates = best_first(lines, rank(lines, steps), budget)
        return Evidence([], [], [], candidates, fingerprint(_CUT_NOTICE), shows_failure=False, is_cut=True)
    output = [line for step in steps for line in lines[step.start : step.end]]
    titles = [_command(lines, step.title) for step in steps if step.title is not None]
    tests = _tests(output)
    files = _files(lines, steps)
    statements = [line for line in output if line.kind in _STATEMENTS]
    if not (tests or any(place_in(line.text) for line in statements)):
        # No tool that reports in a known way, so the step's last words are all that tells two failures apart.
        statements += [line for line in output[-_LAST_WORDS:] if line.kind is not SignalKind.ROUTINE]
    said = {steady(line.text) for line in statements} | {line.text for line in lines if line.kind is SignalKind.EXIT}
    return Evidence(
        list(dict.fromkeys(titles)),
        tests,
        files,
        best_first(lines, rank(lines, steps), budget),
        fingerprint(*map(steady, titles), *sorted(said)),
        any(line.kind not in (SignalKind.PLAIN, SignalKind.ROUTINE, SignalKind.DETAIL) for line in lines),
    )


def _command(lines: list[LogLine], title: int) -> str:
    """GitHub's title has only the first line of a command that goes on. It is echoed in full below."""
    command = lines[title].text.removeprefix("$ ")
    for line in lines[title + 2 : title + _NEAR] if lines[title].tag == "group" else ():
        if command.endswith("\\"):
            command = command[:-1] + line.text.strip()
    return command


def _tests(lines: list[LogLine]) -> list[str]:
    """Jest and Vitest name a test as it fails, and again in full at the end."""
    names = dict.fromkeys(line.test for line in lines if line.test)
    ends = {name[part.end() :] for name in names for part in _TITLE_PARTS.finditer(name)}
    return [name for name in names if name not in ends]


def _files(lines: list[LogLine], steps: list[CiStep]) -> list[str]:
    """Those named in or near an error, each with the first line number given for it."""
    numbers: dict[str, int] = {}
    shared = shared_output(lines) if any(line.test for line in lines) else set()
    lines = [LogLine(line.text, SignalKind.ROUTINE) if at in shared else line for at, line in enumerate(lines)]
    for step in steps:
        looked_at = step.start
        for index in range(step.start, step.end):
            if lines[index].kind in (SignalKind.TEST, SignalKind.ERROR, SignalKind.EXIT) or index == step.end - 1:
                near = lines[max(looked_at, index - _NEAR) : (looked_at := min(index + _NEAR, step.end))]
                for path, number in filter(None, (place_in(each.text) for each in near if _may_blame(each))):
                    numbers[path] = numbers.get(path) or number
    # One tool may name a file by its full path, and by that in the project.
    ends = {
        path: {path[at + 1 :] for at, letter in enumerate(path) if letter == "/"} for path in numbers if path[:1] == "/"
    }
    kept = {path: number for path, number in numbers.items() if numbers.keys().isdisjoint(ends.get(path, ()))}
    return [f"{path}:{number}" if number else path for path, number in kept.items()]


def _may_blame(line: LogLine) -> bool:
    if line.kind is SignalKind.PLAIN and ".py::" in line.text:  # pytest names each test as it starts.
        return False
    if line.text.startswith("[warn] "):  # Prettier names a file that fails it, and sbt a place that does not.
        return " " not in line.text.removeprefix("[warn] ") and ":" not in line.text
    if line.kind in (SignalKind.PLAIN, SignalKind.HINT) and _IN_PASSING.match(line.text):
        return False
    return line.kind is not SignalKind.ROUTINE and "Warning: " not in line.text
