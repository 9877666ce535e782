"""Credentials on added lines."""

import re
from collections.abc import Iterator

from reach_ci.core.credentials import Credential, looks_generated
from reach_ci.core.records import Severity, fingerprint
from reach_ci.core.secret_names import is_placeholder
from reach_ci.toolbox.review import paths
from reach_ci.toolbox.review.checks import Hit, Subject
from reach_ci.toolbox.review.records import ChangedFile

_REVOKE = "Revoke it now: it stays in git's history even after the line is removed. Then load the new one at run time."
_IF_REAL = "If it is real, revoke it: it stays in git's history. If not, put `reach-ci: ignore[secret]` on the line."
_LOCAL_HOST = r"@(?:localhost|127\.0\.0\.1|\[::1\]|[\w-]+)(?![\w.-])"


def check(subject: Subject) -> Iterator[Hit]:
    for file in subject.files:
        if not file.credentials:
            continue
        text, lines = file.diff.text(), list(file.diff.lines())
        row = scanned = 0
        for credential in file.credentials:
            row += text.count("\n", scanned, credential.start)
            scanned = credential.start
            value = text[credential.start : credential.end]
            added = next((line for line in lines[row : row + value.count("\n") + 1] if line.sign == "+"), None)
            if added and (severity := _severity(file, credential, value, text)):
                named = credential.kind in ("env", "assignment")
                title = f"Secret assigned to `{credential.name}`" if named else f"{credential.name} in the change"
                advice = _REVOKE if severity == "critical" else _IF_REAL
                # Enough of a hash to notice a second secret on the line, too little to help guess a password.
                salt = fingerprint(value)[:3]
                yield Hit(f"secret/{credential.kind}", severity, file.path, added.new, title, advice, salt=salt)


def _severity(file: ChangedFile, credential: Credential, value: str, text: str) -> Severity | None:
    made_up_place = paths.is_test(file.path) or paths.is_sample(file.path)
    if credential.kind == "private-key":
        return None if len(set(value)) < 20 else "minor" if paths.is_test(file.path) else "critical"
    if is_placeholder(value):
        return None
    if credential.name == "JSON Web Token":  # Most are expired samples.
        return None if made_up_place else "major"
    if credential.kind == "token":
        return "critical" if len(set(value[-16:])) > 4 else None
    if credential.kind == "assignment":
        is_ours = file.treatment == "source" and not made_up_place
        return "major" if is_ours and len(value) >= 16 and _is_random(value) else None
    if made_up_place:
        return "minor" if _is_random(value) else None
    if credential.kind == "url" and not looks_generated(value):
        user = text[max(0, credential.start - 101) : credential.start - 1].rpartition("/")[2]
        if value == user or re.match(_LOCAL_HOST, text[credential.end : credential.end + 80]):
            return None
    return "critical" if len(value) >= 6 else None


def _is_random(value: str) -> bool:
    """Random text keeps switching between digits, capitals and small letters; names and words do not."""
    runs = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+", value)
    return looks_generated(value) and len(value) >= 12 and len(runs) > len(value) / 3.2
