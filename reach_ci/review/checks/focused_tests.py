"""Tests that switch the rest of their suite off."""

from collections.abc import Iterator

from reach_ci.review.checks import CheckedChange, Hit
from reach_ci.review.checks.changed_lines import added_statements

_PATTERNS = {
    "javascript": r"(?:describe|it|test|context|suite|specify)(?:\.\w+)?\.only\b[(.]|f(?:describe|it)\( *['\"`]",
    "ruby": r"f(?:describe|context|it) +['\"]|(?:RSpec\.)?(?:describe|context|it) .*, *(?::focus|focus: true)\b",
    "go": r"(?:var _ = )?F(?:Describe|Context|It|When)\(\"",
    "python": r"@pytest\.mark\.only\b",
}
_BODY = "Only this test runs, and the others are skipped while the suite still passes. Remove the focus."


def check(subject: CheckedChange) -> Iterator[Hit]:
    for file, line in added_statements(subject, _PATTERNS):
        yield Hit("focused-test", "major", file.path, line.new, "Focused test left in", _BODY)
