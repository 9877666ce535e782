"""Failed tests that no one line names: the name and the verdict stand apart, or a later try passed."""

import re
from itertools import takewhile

from reach_ci.diagnose.signals import BAZEL_LABEL, LogLine, SignalKind

_LONGEST_TITLE = 8

_HUNG = re.compile(r"(\S+) \(\d\w*s\)")
_MOCHA_LIST = re.compile(r"\d+ failing$")
_MOCHA_TITLE = re.compile(r"\d+\) (.+)")
_MINITEST_VERDICT = re.compile(r"(?:\d+\) )?(?:Failure|Error):")
_MINITEST_NAME = re.compile(r"(.+#test_.*?)(?: \[\S+:\d+\])?:")
_SCALATEST_SUITE = re.compile(r"(?:\[info\] )?([A-Z]\w*):")
_PASSED_AT_LAST = re.compile(
    rf"(?m)^(?:(?:TRY \d+ PASS|FLAKY \S+) \[[^\]\n]*\] +(?:\(.*?\) )?(.+)|({BAZEL_LABEL}) +FLAKY\b)"
)


def name_failed_tests(lines: list[LogLine], texts: list[str], whole: str) -> None:
    # Each pass looks at every line, so it is made only where its tool has left a mark.
    for namer, mark in (
        (_name_mocha_tests, " failing"),
        (_name_hung_tests, "running tests:"),
        (_name_minitests, "#test_"),
        (_add_scalatest_suites, "*** FAILED ***"),
    ):
        if mark in whole:
            namer(lines, texts)
    if "TRY " in whole or "FLAKY" in whole:
        flaky = {found[1] or found[2] for found in _PASSED_AT_LAST.finditer(whole)}
        lines[:] = [LogLine(line.text, SignalKind.HINT) if line.test in flaky else line for line in lines]


def _name_hung_tests(lines: list[LogLine], texts: list[str]) -> None:
    """Go lists them when its time is up."""
    is_listing = False
    for index, text in enumerate(texts):
        if is_listing and (hung := _HUNG.fullmatch(text)):
            lines[index] = lines[index]._replace(kind=SignalKind.TEST, test=hung[1])
        else:
            is_listing = text == "running tests:"


def _name_mocha_tests(lines: list[LogLine], texts: list[str]) -> None:
    """Under its count of failures, each title runs over several lines to a colon."""
    is_listing = False
    for index, text in enumerate(texts):
        is_listing = bool(_MOCHA_LIST.match(text)) or (is_listing and not lines[index].tag)
        if is_listing and (title := _MOCHA_TITLE.match(text)):
            parts = [title[1], *texts[index + 1 : index + _LONGEST_TITLE]]
            if (last := len(list(takewhile(lambda part: not part.endswith(":"), parts)))) < len(parts):
                lines[index] = lines[index]._replace(kind=SignalKind.TEST, test=" ".join(parts[: last + 1])[:-1])


def _name_minitests(lines: list[LogLine], texts: list[str]) -> None:
    """The line above tells a failed test from a skipped one."""
    for index, text in enumerate(texts):
        if index and _MINITEST_VERDICT.fullmatch(texts[index - 1]) and (name := _MINITEST_NAME.fullmatch(text)):
            lines[index] = lines[index]._replace(kind=SignalKind.TEST, test=name[1])


def _add_scalatest_suites(lines: list[LogLine], texts: list[str]) -> None:
    """A test's own line has only the end of a sentence, which several suites may share."""
    suite = ""
    for index, text in enumerate(texts):
        if lines[index].tag or lines[index].is_gap:
            suite = ""
        elif heading := _SCALATEST_SUITE.fullmatch(text):
            suite = heading[1]
        elif suite and lines[index].test and "*** FAILED ***" in text:
            lines[index] = lines[index]._replace(test=f"{suite}: {lines[index].test}")
