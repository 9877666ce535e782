"""Find the changed lines that a check reports on."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import groupby

from reach_ci.core.records import Severity
from reach_ci.git.diff import DiffLine, FileDiff
from reach_ci.git.file_types import language_of
from reach_ci.git.path_kinds import is_fixture
from reach_ci.review.checks import CheckedChange, Hit

_LONGEST_STATEMENT = 500
DELIBERATE = r"noqa|eslint-disable|biome-ignore|rubocop:disable|nolint|nosec|NOSONAR|nosemgrep"
# Closing quotes are optional, so that no text is read twice.
_SHORT_STRINGS = r"""|"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?"""
_COMMENTS_AND_STRINGS = {
    "python": r"#[^\n]*|" + r'""".*?(?:"""|\Z)|' + r"'''.*?(?:'''|\Z)" + _SHORT_STRINGS,
    "javascript": r"\\.|//[^\n]*|/\*.*?(?:\*/|\Z)|`(?:\\.|[^`\\])*+`?" + _SHORT_STRINGS,
    "go": r"//[^\n]*|/\*.*?(?:\*/|\Z)|`[^`]*+`?" + _SHORT_STRINGS,
}


def added_statements(subject: CheckedChange, patterns: Mapping[str, str]) -> Iterator[tuple[FileDiff, DiffLine]]:
    """Added lines of people's code that start with their language's pattern, unless a linter is told to allow it."""
    for file in subject.files:
        pattern = patterns.get(language_of(file.path))
        if pattern and file.treatment == "source" and not is_fixture(file.path):
            starts = re.compile(rf"\+\s*+(?:{pattern})").match
            # Numbering lines costs more than matching them, and almost no file has a match.
            found = {row[1:] for hunk in file.diff.hunks for row in hunk.rows if starts(row, 0, _LONGEST_STATEMENT)}
            if not found:
                continue
            quoted, previous = lines_inside_text(file.diff, subject), ""
            for line in file.diff.lines():
                is_hit = line.sign == "+" and line.text in found and line.new not in quoted
                if is_hit and "disable-next-line" not in previous and not re.search(DELIBERATE, line.text):
                    yield file.diff, line
                previous = line.text


def lines_inside_text(file: FileDiff, subject: CheckedChange) -> set[int]:
    """Lines that start within a string or block comment, as examples and the tests of tools do."""
    inside: set[int] = set()
    pattern = _COMMENTS_AND_STRINGS.get(language_of(file.path), "")
    for versions in subject.versions.read([file] if pattern else []):
        number, done = 1, 0
        for match in re.finditer(pattern, versions.after, re.DOTALL):
            if breaks := match[0].count("\n"):
                number += versions.after.count("\n", done, match.start())
                inside.update(range(number + 1, number + breaks + 1))
                number, done = number + breaks, match.end()
    return inside


def nearest_change(file: FileDiff, number: int) -> DiffLine:
    """The last changed line up to `number`, or else the first after it. Parsers notice a mistake late."""
    changed = [line for line in file.lines() if line.sign != " "]
    earlier = [line for line in changed if line.new <= number]
    return max(earlier, key=lambda line: (line.new, line.sign == "+")) if earlier else changed[0]


def new_numbers(file: FileDiff, essence: Callable[[str], str] = str.strip) -> list[int]:
    """The added lines, without those that replace a line of the same `essence`, as when line ends are converted."""
    if not file.removed:
        return file.added_numbers()
    numbers = []
    for _, run in groupby(file.lines(), lambda line: line.sign == " "):
        replaced: Counter[str] = Counter()
        for line in run:
            if line.sign == "-":
                replaced[essence(line.text)] += 1
            elif line.sign == "+" and replaced[essence(line.text)]:
                replaced[essence(line.text)] -= 1
            elif line.sign == "+":
                numbers.append(line.new)
    return numbers


def first_within(numbers: list[int], first: int, last: int) -> int | None:
    """The first of these sorted line numbers that is in the span."""
    index = bisect_left(numbers, first)
    return numbers[index] if index < len(numbers) and numbers[index] <= last else None


def written_files(subject: CheckedChange, is_wanted: Callable[[FileDiff], object] = lambda _: True) -> list[FileDiff]:
    """The files of one kind that people wrote, and that are meant to work."""
    diffs = (file.diff for file in subject.files if file.treatment == "source" and file.diff.status != "deleted")
    return [diff for diff in diffs if is_wanted(diff) and not is_fixture(diff.path)]


def breakage(file: FileDiff, number: int, rule: str, severity: Severity, title: str, body: str) -> Hit:
    """A fault that the old file lacked, placed on the change that is nearest to where it shows."""
    line = nearest_change(file, number)
    removed = line.sign == "-"
    return Hit(rule, severity, file.path, line.old if removed else line.new, title, body, removed, is_compared=True)
