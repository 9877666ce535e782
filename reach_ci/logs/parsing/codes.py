"""What is more than a value: HTTP statuses, exit codes, numeric levels, and root as the user who logs in.

Every pattern starts with a literal, because it may be run on each line of a log.
"""

import re
from itertools import repeat
from typing import NamedTuple

from reach_ci.logs.parsing.levels import Level, level_of, worse

METHODS = "GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|CONNECT"
SUPERUSER = "root"

_TIE = r"""\\?["']?\s?[=: ]\s*\\?["']?"""
_STATUS = r"(\d)\d\d(?![\w.]\w|\w)"
_STATUSES = (
    r'" (\d)\d\d [\d-]',
    rf"tatus(?:[ _.]?[cC]ode)?{_TIE}{_STATUS}",
    rf'HTTP(?:/[\d.]+\\?"?| [eE]rror| code)?:? {_STATUS}',
    rf"esponse(?:[ _]?[cC]ode)?{_TIE}{_STATUS}",
    rf"http_code{_TIE}{_STATUS}",
    r"/\+?-?\d+/\+?-?\d+/\+?-?\d+ (\d)\d\d \+?\d",
    r"\| (\d)\d\d \|",
    rf"(?:{METHODS}) \S+ (?:[-=]+> |- |\w+ (?:with )?|code=)?\(?{_STATUS}(?! ?(?:ms|bytes))",
    rf" (?:returned|responded|responded with|answered) {_STATUS}(?! (?:[a-z]+s)\b)",
    rf"Completed {_STATUS} [A-Z]",
)
_EXITS = (
    rf"xit(?:ed)?(?: with)?(?: exit| non-zero)?[ _-]?(?:[cC]ode|[sS]tatus|value)?{_TIE}[(\[]?(-?\d{{1,10}})\b",
    r"xited, status=(\d{1,3})",
    rf"eturn[ _]?[cC]ode{_TIE}(-?\d{{1,10}})\b",
    r" rc=(-?\d{1,10})\b",
)
_LEVELS = (r'"level" ?: ?(\d\d?)\b', r'"PRIORITY" ?: ?"?(\d)')
# It takes any name that starts so, because a line's key does not tell root from root2.
_LOGIN = re.compile(rf"Accepted \S+ for ({SUPERUSER}\S*) from ".encode())
_DIGIT = re.compile(rb"\d")
_PRIORITY = re.compile(rb"^<(\d{1,3})>")
_BY_CLASS: dict[bytes, Level] = {b"5": "error", b"4": "warning"}
_PATTERNS = [[re.compile(each.encode()) for each in family] for family in (_EXITS, _STATUSES, _LEVELS)]


class Codes(NamedTuple):
    """`label` is like `5xx` or `exit 137`. The groups of `finder` tell apart lines that differ only in digits."""

    label: str
    level: Level
    finder: re.Pattern[bytes] | None


def read_codes(line: bytes) -> Codes:
    if not _DIGIT.search(line):
        return Codes("", "", None)
    exited, status, numeric = (
        next(filter(None, map(re.Pattern.search, family, repeat(line))), None) for family in _PATTERNS
    )
    priority, login = _PRIORITY.match(line), _LOGIN.search(line)
    label = ""
    level: Level = ""
    if exited:
        label, level = f"exit {int(exited[1])}", "error" if int(exited[1]) else "info"
    elif status and status[1] in b"12345":
        label, level = f"{status[1].decode()}xx", _BY_CLASS.get(status[1], "info")
    elif login and login[1] == SUPERUSER.encode():
        label, level = "root login", "warning"
    if numeric:
        level = worse(level, level_of(int(numeric[1])))
    if priority:
        level = worse(level, level_of(int(priority[1]) % 8))
    patterns = [match.re for match in (exited or status or login, numeric, priority) if match]
    if patterns[1:]:
        return Codes(label, level, re.compile(b"^" + b"".join(b"(?=.*?%b)" % each.pattern for each in patterns)))
    return Codes(label, level, patterns[0] if patterns else None)
