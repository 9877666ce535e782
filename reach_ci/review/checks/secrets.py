"""Credentials on added lines."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from reach_ci.core.records import Severity, fingerprint
from reach_ci.git import path_kinds
from reach_ci.git.diff import DiffLine
from reach_ci.redaction import values
from reach_ci.redaction.scan import Credential
from reach_ci.redaction.secret_names import is_password_name, names_the_secret_itself
from reach_ci.redaction.shapes.private_keys import ENCRYPTED_KEY
from reach_ci.review.checks import CheckedChange, Hit
from reach_ci.review.checks.changed_lines import lines_inside_text
from reach_ci.review.step_outputs import ChangedFile

_REVOKE = "Revoke it now: it stays in git's history even after the line is removed. Then load the new one at run time."
_IF_REAL = "If it is real, revoke it: it stays in git's history. If not, put `reach-ci: ignore[secret]` on the line."
_NOT_SECRET_BY_NAME = r"(?i)public|publishable|site_?key|gpg_key|encrypted|obscured|hashed|example|sample|dummy|fake"
# Words that name a secret which is kept elsewhere, such as `prod-db-password`.
_NAME_OF_A_SECRET = r"(?i)[_./-](?:password|secret|token|key|credentials?|creds|tls|auth)s?\d*(?:[_./-]|$)"
# What is known only by where it stands in code.
_BY_PLACE = ("assignment", "argument")
_COMMENT = r"\s*+(?:#|//|/?\*|;|<!--|-- )"


class Leak(NamedTuple):
    """`written` is the credential as the file has it, which may be encoded."""

    credential: Credential
    written: str
    line: DiffLine
    severity: Severity

    @property
    def what(self) -> str:
        named = self.credential.kind in ("env", "assignment")
        return f"Secret assigned to `{self.credential.name}`" if named else self.credential.name

    @property
    def salt(self) -> str:
        """Enough of a hash to notice a second secret on the line, too little to help guess a password."""
        return fingerprint(self.written)[:3]


def check(subject: CheckedChange) -> Iterator[Hit]:
    for file in subject.files:
        found = list(leaks(file))
        needs_context = any(leak.credential.kind in _BY_PLACE for leak in found)
        examples = lines_inside_text(file.diff, subject) if needs_context else set()
        for leak in found:
            kind, severity = leak.credential.kind, leak.severity
            if kind in _BY_PLACE:
                if leak.line.new in examples:
                    continue
                severity = "minor" if re.match(_COMMENT, leak.line.text[:200]) else severity
            title = leak.what if leak.what.endswith("`") else f"{leak.what} in the change"
            advice = _REVOKE if severity == "critical" else _IF_REAL
            yield Hit(f"secret/{kind}", severity, file.path, leak.line.new, title, advice, salt=leak.salt)


def leaks(file: ChangedFile) -> Iterator[Leak]:
    """The credentials that the file gains and that look real."""
    if all(credential.is_doubtful for credential in file.credentials):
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
        written = text[credential.start : credential.end]
        spanned = lines[row : row + written.count("\n") + 1]
        added = next((line for line in spanned if line.sign == "+" and line.new not in moved), None)
        if added and (severity := _severity(file, credential, is_made_up_place)):
            yield Leak(credential, credential.value if credential.value in written else written, added, severity)


def _severity(file: ChangedFile, credential: Credential, is_made_up_place: bool) -> Severity | None:
    kind, name, value = credential.kind, credential.name, credential.value
    if credential.is_doubtful:
        return None
    if kind == "private-key":
        return None if len(set(value)) < 20 else "minor" if is_made_up_place or name == ENCRYPTED_KEY else "critical"
    if values.is_placeholder(value):
        return None
    if name == "JSON Web Token":  # Most are expired samples.
        return None if is_made_up_place or file.treatment != "source" else "major"
    if kind == "token":
        return "critical" if len(set(value[-16:])) > 4 and not values.is_words(value) else None
    if re.search(_NOT_SECRET_BY_NAME, name) or _is_harmless(value):
        return None
    if kind in ("url", "env"):
        return _of_setting(credential, unquote(value), is_made_up_place)
    return _by_place(credential) if file.treatment == "source" and not is_made_up_place else None


def _is_harmless(value: str) -> bool:
    """A hash, an encrypted value, the name of a secret, or a placeholder in base64."""
    if values.is_protected(value) or (values.is_words(value) and re.search(_NAME_OF_A_SECRET, value)):
        return True
    decoded = values.from_base64(value).strip()
    return len(decoded) > 3 and values.is_placeholder(decoded)


def _of_setting(credential: Credential, value: str, is_made_up_place: bool) -> Severity | None:
    if is_made_up_place:
        return "minor" if values.looks_random(value) and len(value) >= 16 else None
    is_the_secret = credential.kind == "url" or names_the_secret_itself(credential.name)
    is_real = len(value) >= 6 if is_the_secret else values.looks_generated(value) and not values.is_words(value)
    return "critical" if is_real and not values.is_placeholder(value) else None


def _by_place(credential: Credential) -> Severity | None:
    name, value = credential.name, credential.value
    if not values.looks_generated(value) or values.is_words(value):
        return None
    if credential.kind == "file" and values.is_hexadecimal(value):  # As often the id of an account.
        return "minor" if values.looks_random(value) else None
    if credential.kind in ("argument", "encoded") or is_password_name(name) or name == "IDENTIFIED BY":
        is_deployed = name.isupper() and "password" not in value.lower()
        return "major" if values.looks_random(value) or is_deployed else "minor"
    return "major" if values.looks_random(value) and len(value) >= 16 else None
