"""Find the changed lines that a check reports on."""

import re
from collections.abc import Iterator, Mapping

from reach_ci.forges.diff import FileDiff, Line
from reach_ci.forges.file_types import language_of
from reach_ci.toolbox.review.checks import Subject
from reach_ci.toolbox.review.paths import is_fixture

_LONGEST_STATEMENT = 500


def added_statements(subject: Subject, patterns: Mapping[str, str]) -> Iterator[tuple[FileDiff, Line]]:
    """Added lines of hand-written code that start with their language's pattern."""
    for file in subject.files:
        pattern = patterns.get(language_of(file.path))
        if pattern and file.treatment == "source" and not is_fixture(file.path):
            starts = re.compile(rf"\s*+(?:{pattern})").match
            for line in file.diff.lines():
                if line.sign == "+" and starts(line.text, 0, _LONGEST_STATEMENT):
                    yield file.diff, line


def nearest_change(file: FileDiff, number: int) -> Line:
    """The last changed line up to `number`, or else the first after it. Parsers notice a mistake late."""
    changed = [line for line in file.lines() if line.sign != " "]
    earlier = [line for line in changed if line.new <= number]
    return max(earlier, key=lambda line: (line.new, line.sign == "+")) if earlier else changed[0]
