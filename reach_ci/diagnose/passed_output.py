"""Whose output a line is. What a passed test or a warning printed is routine, however alarming its words."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from reach_ci.diagnose.failed_tests import name_failed_tests
from reach_ci.diagnose.signals import BAZEL_LABEL, PYTEST_NAME, LogLine, SignalKind, unlabelled
from reach_ci.diagnose.warning_lines import of_warnings, quoted_by_warnings
from reach_ci.redaction.credentials import MASK

_LONGEST_BETWEEN_TICKS = 60

# Go's and GoogleTest's marks name the test. Gradle's and Vitest's announce its output.
_NAMED = re.compile(
    r"(?:=== (?:RUN|CONT|NAME)|\[ RUN +\]) +(?P<starts>\S+)"
    r"|(?:--- (?:PASS|SKIP):|\[ +(?:OK|SKIPPED) +\]) +(?P<passed>\S+)"
    r"|(?:--- FAIL:|\[  FAILED  \]) +(?P<failed>\S+)"
)
_XCTEST = re.compile(r"Test [Cc]ase '.+' (started|passed|skipped|failed)\b")
_BAZEL_OUTPUT = re.compile(rf"={{20}} Test output for ({BAZEL_LABEL})(?: \(.*\))?:")
_ANNOUNCED = re.compile(r"^(\S.* > .+) STANDARD_(?:OUT|ERROR)$|std(?:out|err) \| (\S+ > .+)")
# pytest, unittest and cargo print the name, then whatever the test does, then the verdict.
_OPENED = re.compile(
    rf"(?=[^\s:]++(?<=\.py)|\S+\.(?:rst|txt|md)::)({PYTEST_NAME})(?: |$)"
    r"|test (\S+) (?:- should panic )?\.\.\.|(test\w* \([\w.]+\))(?: \.\.\.|$)"
)
_VERDICT = re.compile(
    r"(?:(?P<passed>(?:.*(?:PASSED|SKIPPED|XFAIL|XPASS|RERUN)(?: \(.*\))?|(?:.* \.\.\. )?(?:ok|expected failure)))"
    r"|FAILED|FAIL|ERROR)(?: +\[ *\d+%\])?"
)
_SECTION = re.compile(r"={3,} (.+) ={3,}")
_HARMLESS_SECTIONS = ("PASSES", "XFAILURES", "XPASSES", "warnings summary", "rerun test summary")
_LAST_COUNT = re.compile(r"-- Docs:|\d+ \w+.* in [\d.]+s")
_CAPTURED = re.compile(r"-+ Captured \w+ \w+ -+$")
_HEADING = re.compile(r"[_=]{2,} ")
_SUITE = re.compile(r" ?(PASS|FAIL) +\S")
_CONSOLE = re.compile(r"  console\.\w+$")
_TICK = re.compile(r"[\u2713\u2714\u221a] |ok \d+ ")
_VITEST_MARK = re.compile(r"[\u2713\u276f\u23af]")
_CROSS = re.compile(r"[\u2716\u2715\u2717\u2718\u00d7\u274c]|\d+\) ")


def attribute(lines: list[LogLine]) -> None:
    """Changes the kinds of `lines`, and names the tests whose name and verdict stand apart."""
    texts = [unlabelled(line.text) for line in lines]
    whole = "\n".join(texts)
    name_failed_tests(lines, texts, whole)
    # Each pass looks at every line, so it is made only where its tool has left a mark.
    if "- Captured " in whole:
        _quieten_captured(lines, texts)
    finders = {
        _until_a_verdict: ("::", " ..."),
        _between_named_marks: ("=== RUN", "[ RUN "),
        _of_xctests: ("' started",),
        _of_bazel_tests: ("Test output for",),
        _announced: (" > ",),
        _in_sections: _HARMLESS_SECTIONS,
        _of_suites: ("PASS ",),
        _between_ticks: ("\u2713 ", "\u2714 ", "\u221a ", "\nok "),
        of_warnings: ("",),
        quoted_by_warnings: ("",),
    }
    for finder, marks in finders.items():
        for index in finder(lines, texts) if any(mark in whole for mark in marks) else ():
            if lines[index].kind is not SignalKind.EXIT and not lines[index].tag:
                lines[index] = LogLine(lines[index].text, SignalKind.ROUTINE)


def _no_tests(lines: list[LogLine], indexes: Iterable[int]) -> Iterator[int]:
    """Where the output of several tests may be mixed, another's failure must stay."""
    return (index for index in indexes if not lines[index].test)


def _until_a_verdict(lines: list[LogLine], texts: list[str]) -> Iterator[int]:
    name, start = "", 0
    for index, text in enumerate(texts):
        if lines[index].tag or lines[index].is_gap:
            name = ""
        elif ("::" in text or " ..." in text or text.endswith(")")) and (opened := _OPENED.match(text)):
            name, start = "" if lines[index].test else opened[opened.lastindex or 0], index
        if name and (verdict := _VERDICT.fullmatch(text)):
            if verdict["passed"]:
                yield from _no_tests(lines, range(start, index + 1))
            else:
                lines[index] = lines[index]._replace(kind=SignalKind.TEST, test=name)
            name = ""


def _between_named_marks(lines: list[LogLine], texts: list[str]) -> Iterator[int]:
    printed: dict[str, list[int]] = defaultdict(list)
    running, failed = "", {line.test for line in lines}
    for index, text in enumerate(texts):
        if mark := _NAMED.match(text):
            # After "PASS:", a name with digits looks like a password and has been masked.
            passed = running if mark["passed"] == MASK and running not in failed else mark["passed"]
            yield from _no_tests(lines, printed.pop(passed, ()))
            running = mark["starts"] or ""
            printed.pop(mark["failed"], None)
        elif text in ("PASS", "FAIL"):  # All of a package's tests have ended.
            yield from _no_tests(lines, chain.from_iterable(printed.values()))
            running, printed = "", defaultdict(list)
        elif text.startswith(("FAIL\t", "FAIL ")):  # With no line as above, the package has crashed.
            running, printed = "", defaultdict(list)
        elif running:
            printed[running].append(index)


def _of_xctests(lines: list[LogLine], texts: list[str]) -> Iterator[int]:
    start = None
    for index, text in enumerate(texts):
        if mark := _XCTEST.match(text):
            if start is not None and mark[1] in ("passed", "skipped"):
                yield from range(start, index + 1)
            start = index if mark[1] == "started" else None


def _of_bazel_tests(lines: list[LogLine], texts: list[str]) -> Iterator[int]:
    """What a flaky test printed at its first try is calm too, the failures that its own runner names included."""
    failed, is_calm = {line.test for line in lines}, False
    for index, text in enumerate(texts):
        if opened := _BAZEL_OUTPUT.fullmatch(text):
            is_calm = opened[1] not in failed
        elif text == "=" * 80 or lines[index].tag or lines[index].is_gap:
            is_calm = False
        if is_calm:
            yield index


def _announced(lines: list[LogLine], texts: list[str]) -> Iterator[int]:
    failed = {line.test for line in lines if line.test}
    is_calm = is_indented = False
    for index, text in enumerate(texts):
        line = lines[index]
        if " > " in text and (found := _ANNOUNCED.search(line.text)):
            is_calm, is_indented = bool(failed) and (found[1] or found[2]) not in failed, bool(found[1])
        elif is_calm and is_indented:
            is_calm = line.text.startswith((" ", "\t")) and not line.test
        elif is_calm:
            is_calm = not (line.test or line.tag or line.kind is SignalKind.TALLY or _VITEST_MARK.match(text))
        if is_calm:
            yield index


def _in_sections(lines: list[LogLine], texts: list[str]) -> Iterator[int]:
    """With -q, pytest's last section ends in a bare count."""
    is_calm = False
    for index, text in enumerate(texts):
        if section := _SECTION.fullmatch(text):
            is_calm = section[1].startswith(_HARMLESS_SECTIONS)
        elif lines[index].tag or lines[index].is_gap or (is_calm and _LAST_COUNT.match(text)):
            is_calm = False
        if is_calm:
            yield index


def _of_suites(lines: list[LogLine], texts: list[str]) -> Iterator[int]:
    """Jest indents a file's console under its verdict, or prints it before that."""
    verdict, before, is_apart = "", list[int](), True
    for index, line in enumerate(lines):
        if suite := _SUITE.match(line.text):
            verdict = suite[1]
            yield from before if verdict == "PASS" else ()
            before, is_apart = [], False
        elif not line.text.startswith("  ") or line.test:
            verdict, before, is_apart = "", [], True
        elif before or (is_apart and _CONSOLE.match(line.text)):
            before.append(index)
        else:
            is_apart = is_apart or bool(_TICK.match(texts[index]))
            yield from [index] * (verdict == "PASS")


def _between_ticks(lines: list[LogLine], texts: list[str]) -> Iterator[int]:
    """Build tools tick off their stages too, so this holds only where some test has failed."""
    ticks = [index for index, text in enumerate(texts) if _TICK.match(text)]
    for start, end in pairwise(ticks) if any(line.test for line in lines) else ():
        between = range(start + 1, end)
        if len(between) <= _LONGEST_BETWEEN_TICKS and not any(
            lines[at].test or lines[at].tag or lines[at].kind is SignalKind.TALLY or _CROSS.match(texts[at])
            for at in between
        ):
            yield from between


def _quieten_captured(lines: list[LogLine], texts: list[str]) -> None:
    """What a failed test logged on its way is worth less than what its runner says of it."""
    is_captured = False
    for index, (line, text) in enumerate(zip(lines, texts, strict=True)):
        if text.startswith("-") and _CAPTURED.match(text):
            is_captured = True
        elif is_captured and (line.tag or line.is_gap or line.is_exit or line.test or _HEADING.match(text)):
            is_captured = False
        elif is_captured and line.kind is SignalKind.ERROR and text.startswith(("ERROR ", "CRITICAL ")):
            lines[index] = line._replace(kind=SignalKind.HINT)
