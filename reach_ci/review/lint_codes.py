"""What the codes of Python's linters mean. Their formats disagree on severity, or give none, so the code decides."""

import re

FAILED = "failed"  # Our own, for a failure that the linter gives no code.
RUFF_CODE = r"[A-Z]{1,5}\d{3,4}|invalid-syntax"
PYLINT_CODE = r"[CRWEFI]\d{4}"

# pylint's errors, and those of ruff and flake8 that mean that the code cannot run as written.
_ERRORS = r"[EF]\d{4}|PLE\d{4}|E9\d\d|F(?:63|7\d|82)\d|invalid-syntax"
_UNCHECKED = rf"F00\d\d|E902|{FAILED}"


def level_of(code: str) -> str:
    return "error" if re.fullmatch(_ERRORS, code) else "warning"


def means_unchecked(code: str) -> bool:
    """The linter could not open a file, or crashed on it."""
    return bool(re.fullmatch(_UNCHECKED, code))
