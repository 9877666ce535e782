"""Credentials on added lines."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from reach_ci.core.records import Severity, fingerprint
from reach_ci.git import path_kinds
from reach_ci.git.diff import DiffLine
from reach_ci.redaction.credentials import Credential, looks_generated, looks_random
from reach_ci.redaction.secret_names import is_placeholder
from reach_ci.review.checks import CheckedChange, Hit
from reach_ci.review.checks.changed_lines import lines_inside_text
from reach_ci.review.step_outputs import ChangedFile

_REVOKE = "Revoke it now: it stays in git's history even after the line is removed. Then load the new one at run time."
_IF_REAL = "If it is real, revoke it: it stays in git's history. If not, put `reach-ci: ignore[secret]` on the line."
_NO_REAL_HOST = r"@(?:127\.0\.0\.1|\[::1\]|[\w-]+|(?:[\w-]+\.)*(?:example(?:\.\w+)?|test|invalid|localhost))(?![\w.-])"
_NOT_SECRET_BY_NAME = r"(?i)public|publishable|site_?key|gpg_key|encrypted|obscured|hashed|example|sample|dummy|fake"
# Password hashes, values that sops, Jasypt or dotenvx encrypted, and keys that are meant to be published.
_NOT_SECRET_BY_VALUE = r"\$(?:\d[a-z]?|argon2\w*|apr1|scrypt)\$|pbkdf2|ENC[\[(]|encrypted:|pk_(?:live|test)_|phc_"
_ENDS_AS_A_SECRET = r"(?i)(?:pass|password|passwd|passphrase|pwd|secret|token|key)\d*$"
_WORDS = r"(?:(?:[a-z]{1,12}+\d{0,4}+|[A-Z]{1,12}+\d{0,4}+|\d{1,4}+)(?:[_./,-]|\Z))++"
_COMMENT = r"\s*+(?:#|//|/?\*|;|<!--|-- )"


class Leak(NamedTuple):
    credential: Credential
    value: str
    line: DiffLine
    severity: Severity

    @property
    def what(self) -> str:
        named = self.credential.kind in ("env", "assignment")
        return f"Secret assigned to `{self.credential.name}`" if named else self.credential.name

    @property
    def salt(self) -> str:
        """Enough of a hash to notice a second secret on the line, too little to help guess a password."""
        return fingerprint(self.value)[:3]


def check(subject: CheckedChange) -> Iterator[Hit]:
    for file in subject.files:
        found = list(leaks(file))
        has_assignment = any(leak.credential.kind == "assignment" for leak in found)
        examples = lines_inside_text(file.diff, subject) if has_assignment else set()
        for leak in found:
            kind, severity = leak.credential.kind, leak.severity
            if kind == "assignment":
                if leak.line.new in examples:
                    continue
                severity = "minor" if re.match(_COMMENT, leak.line.text[:200]) else severity
            title = leak.what if kind in ("env", "assignment") else f"{leak.what} in the change"
            advice = _REVOKE if severity == "critical" else _IF_REAL
            yield Hit(f"secret/{kind}", severity, file.path, leak.line.new, title, advice, salt=leak.salt)


def leaks(file: ChangedFile) -> Iterator[Leak]:
    """The credentials that the file gains and that look real."""
    if not file.credentials:
        return
    text, lines = file.diff.text(), list(file.diff.lines())
    # A line that is only moved, indented or given another line end leaks nothing new.
    removed = {line.text.strip() for line in lines if line.sign == "-"}
    moved = {line.new for line in lines if line.sign == "+" and line.text.strip() in removed}
    is_made_up_place = path_kinds.is_test(file.path) or path_kinds.is_sample(file.path)
    row = scanned = 0
    for credential in file.credentials:
        row += text.count("\n", scanned, credential.start)
        scanned = credential.start
        value = text[credential.start : credential.end]
        spanned = lines[row : row + value.count("\n") + 1]
        added = next((line for line in spanned if line.sign == "+" and line.new not in moved), None)
        if added and (severity := _severity(file, credential, value, text, is_made_up_place)):
            yield Leak(credential, value, added, severity)


def _severity(
    file: ChangedFile, credential: Credential, value: str, text: str, is_made_up_place: bool
) -> Severity | None:
    if credential.kind == "private-key":
        return None if len(set(value)) < 20 else "minor" if is_made_up_place else "critical"
    if is_placeholder(value):
        return None
    if credential.name == "JSON Web Token":  # Most are expired samples.
        return None if is_made_up_place or file.treatment != "source" else "major"
    if credential.kind == "token":
        return "critical" if len(set(value[-16:])) > 4 and not re.fullmatch(_WORDS, value) else None
    if re.search(_NOT_SECRET_BY_NAME, credential.name) or re.match(_NOT_SECRET_BY_VALUE, value):
        return None
    if credential.kind == "assignment":
        return _of_assignment(credential.name, value) if file.treatment == "source" and not is_made_up_place else None
    value = unquote(value)
    if is_made_up_place:
        return "minor" if looks_random(value) and len(value) >= 16 else None
    if looks_generated(value):
        return None if is_placeholder(value) else "critical"
    if credential.kind == "url":
        user = text[max(0, credential.start - 101) : credential.start - 1].rpartition("/")[2]
        is_real = value != user and not re.match(_NO_REAL_HOST, text[credential.end : credential.end + 80])
    else:
        is_real = bool(re.search(_ENDS_AS_A_SECRET, credential.name))
    return "critical" if is_real and len(value) >= 6 and not is_placeholder(value) else None


def _of_assignment(name: str, value: str) -> Severity | None:
    if not looks_generated(value) or re.fullmatch(_WORDS, value):
        return None
    # People choose passwords, so those need not look random.
    if re.search(r"(?i)(?:pass|password|passwd|pwd)$", name):
        is_deployed = name.isupper() and "password" not in value.lower()
        return "major" if looks_random(value) or is_deployed else "minor"
    return "major" if looks_random(value) and len(value) >= 16 else None
