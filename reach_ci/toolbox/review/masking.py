"""A file's hunks as anyone outside may see them."""

import re

from msgspec import structs

from reach_ci.core.credentials import MASK
from reach_ci.core.redaction import Redactor
from reach_ci.forges.diff import FileDiff
from reach_ci.toolbox.review.records import ChangedFile

# A hunk from the middle of a private key shows neither of its markers.
_KEY_ROWS = r"(?m)^(?:[ \t]*[A-Za-z0-9+/]{60,76}={0,2}(?:\n|\Z)){3,}"


def masked(file: ChangedFile, redactor: Redactor) -> FileDiff:
    text = file.diff.text()
    spans = [(credential.start, credential.end) for credential in file.credentials]
    spans += [match.span() for match in re.finditer(_KEY_ROWS, text)]
    hidden = redactor.mask(text, spans)
    if MASK not in hidden:
        return file.diff
    lines = iter(hidden.split("\n"))
    hunks = [structs.replace(hunk, rows=[row[0] + next(lines) for row in hunk.rows]) for hunk in file.diff.hunks]
    return structs.replace(file.diff, hunks=hunks)
