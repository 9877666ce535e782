"""Invisible characters that make code read differently from how it runs (CVE-2021-42574)."""

import re
from collections.abc import Iterator

from reach_ci.core.records import Severity
from reach_ci.git.file_types import language_of
from reach_ci.git.path_kinds import is_fixture, is_test
from reach_ci.review.checks import CheckedChange, Hit

_CONTROL = r"[\u202a-\u202e\u2066-\u2069]"
_RIGHT_TO_LEFT_LETTER = r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_BODY = "It reorders the text around it, so reviewers see other code than runs. Remove it, or write it as an escape."


def check(subject: CheckedChange) -> Iterator[Hit]:
    for file in subject.files:
        text = file.diff.text()
        if text.isascii() or is_fixture(file.path) or not re.search(_CONTROL, text):
            continue
        # Arabic and Hebrew translations need these characters, and so does test data.
        is_data = language_of(file.path) in ("", "prose", "json", "yaml")
        if is_data and (is_test(file.path) or re.search(_RIGHT_TO_LEFT_LETTER, text)):
            continue
        # They deceive readers, and nobody reads generated or vendored files.
        severity: Severity = "major" if file.treatment == "source" else "minor"
        for line in file.diff.lines():
            if line.sign == "+" and (found := re.search(_CONTROL, line.text)):
                title = f"Hidden bidirectional character U+{ord(found[0]):04X}"
                yield Hit("bidi", severity, file.path, line.new, title, _BODY)
