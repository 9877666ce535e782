"""Find the changed lines that a check reports on."""

import re
from collections.abc import Iterator, Mapping

from reach_ci.git.diff import DiffLine, FileDiff
from reach_ci.git.file_types import language_of
from reach_ci.git.path_kinds import is_fixture
from reach_ci.review.checks import CheckedChange

_LONGEST_STATEMENT = 500
_DELIBERATE = r"noqa|eslint-disable|biome-ignore|rubocop:disable|nolint"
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
                if is_hit and "disable-next-line" not in previous and not re.search(_DELIBERATE, line.text):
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
