"""The names that rotation gives to a log's files."""

import os
import re

from reach_ci.logs.reading.unpacking import is_packed

_DATE = r"20\d\d-?[01]\d-?[0-3]\d(?:[-_.T]?\d{1,10}){0,4}"
_ROTATED = rf"(?:\.\d{{1,3}}|[-_.]{_DATE}|-\d{{10}}|\.old|\.bak)$|(?:[-_.]{_DATE}|\.\d{{1,3}})(?=\.[A-Za-z]+$)"


def log_name(path: str) -> str:
    """The same for app.log, app.log.2.gz and app-2027-01-02.log."""
    folder, name = os.path.split(path)
    return os.path.join(folder, re.sub(_ROTATED, "", os.path.splitext(name)[0] if is_packed(name) else name, count=1))


def base_name(name: str) -> str:
    """What the names of a log's files come down to. A link is rotated where it leads."""
    return os.path.basename(log_name(os.path.realpath(name)) if os.path.islink(name) else name)
