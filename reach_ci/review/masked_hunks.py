"""A file's hunks as anyone outside may see them."""

import re

from msgspec import structs

from reach_ci.git.diff import FileDiff
from reach_ci.redaction.credentials import MASK, find_credentials
from reach_ci.redaction.redactor import Redactor
from reach_ci.redaction.scan import Credential
from reach_ci.review.step_outputs import ChangedFile

# A hunk from the middle of a private key shows neither of its markers.
_KEY_ROWS = r"(?m)^(?:[ \t]*+[A-Za-z0-9+/]{60,76}+={0,2}(?:\n|\Z)){3,}+"
_PUBLIC_HEADING = r"-----BEGIN [A-Z ]*(?:PUBLIC KEY|CERTIFICATE|SIGNATURE)[A-Z ]*-----\s*\Z"


def masked(file: ChangedFile, redactor: Redactor) -> FileDiff:
    text = file.diff.text()
    rows = [match for match in re.finditer(_KEY_ROWS, text) if _may_be_a_key(match)]
    keys = [Credential(*match.span(), "private-key", "", match[0]) for match in rows]
    hidden = redactor.mask(text, [*file.credentials, *keys])
    # Git heads a hunk with a line from further up, which in a file of settings is another setting.
    headings = {hunk.heading for hunk in file.diff.hunks if hunk.heading}
    shown = {each: redactor.mask(each, find_credentials(each, file.path, file.former_path)) for each in headings}
    if MASK not in hidden and set(shown.values()) == headings:
        return file.diff
    lines = iter(hidden.split("\n"))
    hunks = [
        structs.replace(hunk, rows=[row[0] + next(lines) for row in hunk.rows], heading=shown.get(hunk.heading, ""))
        for hunk in file.diff.hunks
    ]
    return structs.replace(file.diff, hunks=hunks)


def _may_be_a_key(rows: re.Match[str]) -> bool:
    """Lists of hashes are in one case, and public blocks say what they are."""
    heading = rows.string[max(0, rows.start() - 80) : rows.start()]
    return not (rows[0].islower() or rows[0].isupper() or re.search(_PUBLIC_HEADING, heading))
