"""Invisible characters that make code read differently from how it runs (CVE-2021-42574)."""

import re
from collections.abc import Iterator

from reach_ci.forges.file_types import language_of
from reach_ci.toolbox.review.checks import Hit, Subject
from reach_ci.toolbox.review.paths import is_fixture

_CONTROL = r"[\u202a-\u202e\u2066-\u2069]"
_RIGHT_TO_LEFT_LETTER = r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
_BODY = "It reorders the text around it, so reviewers see other code than runs. Remove it, or write it as an escape."


def check(subject: Subject) -> Iterator[Hit]:
    for file in subject.files:
        text = file.diff.text()
        if text.isascii() or is_fixture(file.path) or not re.search(_CONTROL, text):
            continue
        # Arabic and Hebrew translations need these characters.
        if language_of(file.path) in ("", "prose", "json", "yaml") and re.search(_RIGHT_TO_LEFT_LETTER, text):
            continue
        for line in file.diff.lines():
            if line.sign == "+" and (found := re.search(_CONTROL, line.text)):
                title = f"Hidden bidirectional character U+{ord(found[0]):04X}"
                yield Hit("bidi", "major", file.path, line.new, title, _BODY)
