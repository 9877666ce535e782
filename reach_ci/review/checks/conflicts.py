"""Merge conflict markers."""

import re
from collections.abc import Iterator

from reach_ci.git.diff import FileDiff
from reach_ci.git.file_types import language_of
from reach_ci.git.path_kinds import is_fixture
from reach_ci.review.checks import CheckedChange, Hit

# "=======" alone is also how headings are underlined, and SEARCH and REPLACE mark edits in prompts for models.
_MARKER = re.compile(r"(?:<{7}|>{7}) (?!(?:SEARCH|REPLACE|ORIGINAL|UPDATED)$)[^\s<>]")
_BODY = "A merge or rebase was committed before this conflict was resolved. Keep one side and remove the markers."


def check(subject: CheckedChange) -> Iterator[Hit]:
    for file in subject.files:
        if file.diff.status == "added" and is_fixture(file.path):
            continue
        if not any(row.startswith(("+<<<<<<<", "+>>>>>>>")) for hunk in file.diff.hunks for row in hunk.rows):
            continue
        markers = [line for line in file.diff.lines() if line.sign == "+" and _MARKER.match(line.text)]
        examples = _fenced_lines(file.diff, subject) if language_of(file.path) == "prose" else set()
        is_open = False
        for line in markers:
            if line.new not in examples and (line.text[0] == "<" or not is_open):
                yield Hit("conflict-marker", "critical", file.path, line.new, "Unresolved merge conflict", _BODY)
            is_open = line.text[0] == "<"


def _fenced_lines(file: FileDiff, subject: CheckedChange) -> set[int]:
    """Where a guide may show what a conflict looks like."""
    fenced, inside = set(), False
    for versions in subject.versions.read([file]):
        for number, text in enumerate(versions.after.split("\n"), 1):
            inside ^= text.lstrip().startswith(("```", "~~~"))
            if inside:
                fenced.add(number)
    return fenced
