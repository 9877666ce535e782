"""What is more than a value: HTTP statuses, exit codes, syslog priorities, and root as the user who logs in.

Every pattern starts with a literal, because it may be run on each line of a log.
"""

import re
from typing import NamedTuple

from reach_ci.logs.parsing.lazy import lazy
from reach_ci.logs.parsing.levels import Level, level_of_priority, worse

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
    # Squid's, and those of AWS's load balancers.
    r"(?:TCP|NONE)_[A-Z_]+/(\d)\d\d ",
    rf' (\d)\d\d (?:\d{{3}}|-) \d+ \d+ "(?:{METHODS}) ',
)
_EXITS = (
    rf"xit(?:ed)?(?: with)?(?: exit| non-zero)?[ _-]?(?:[cC]ode|[sS]tatus|value)?{_TIE}[(\[]?(-?\d{{1,10}})\b",
    r"xited, status=(\d{1,3})",
    rf"eturn[ _]?[cC]ode{_TIE}(-?\d{{1,10}})\b",
    r" rc=(-?\d{1,10})\b",
)
# It takes any name that starts so, because a line's key does not tell root from root2.
_LOGIN = lazy(rf"Accepted \S+ for ({SUPERUSER}\S*) from ".encode())
# Whether it is an error may depend on which.
_SIGNAL = lazy(rb"terminated by signal (\d+)")
_MOST_NAMESAKES = 4
_DIGIT = re.compile(rb"\d")
_PRIORITY = lazy(rb"^<(\d{1,3})>")
_BY_CLASS: dict[bytes, Level] = {b"5": "error", b"4": "warning"}
_EXIT_PATTERNS, _STATUS_PATTERNS = ([lazy(each.encode()) for each in family] for family in (_EXITS, _STATUSES))
_THREE_DIGITS = lazy(rb"\d\d\d(?!\d)(?<![\d,.]...)")


class Codes(NamedTuple):
    """`label` is like `5xx` or `exit 137`. The groups of `finder` tell apart lines that differ only in digits."""

    label: str
    level: Level
    finder: re.Pattern[bytes] | None


NO_CODES = Codes("", "", None)


def of_status(first_digit: bytes) -> Codes:
    if first_digit not in b"12345":
        return NO_CODES
    return Codes(f"{first_digit.decode()}xx", _BY_CLASS.get(first_digit, "info"), None)


def read_codes(line: bytes, level_key: str = "") -> Codes:
    """`level_key` names a field that holds the line's level as a number, which the finder must read too."""
    if not _DIGIT.search(line):
        return NO_CODES
    exited = _first(_EXIT_PATTERNS, line) if b"xit" in line or b"eturn" in line or b" rc=" in line else None
    status = _first(_STATUS_PATTERNS, line) if not exited and _THREE_DIGITS.search(line) else None
    priority, login = _PRIORITY.match(line), _LOGIN.search(line)
    signal = _SIGNAL.search(line) if line.find(b"by signal") > 0 else None
    if not (exited or status or priority or login or signal or level_key):
        return NO_CODES
    label = ""
    level: Level = ""
    if exited:
        label, level = f"exit {int(exited[1])}", "error" if int(exited[1]) else "info"
    elif status and status[1] in b"12345":
        label, level, _ = of_status(status[1])
    elif login and login[1] == SUPERUSER.encode():
        label, level = "root login", "warning"
    if priority:
        level = worse(level, level_of_priority(int(priority[1])))
    patterns = [match.re for match in (exited or status or login, priority, signal) if match]
    patterns += _number_finders(line, level_key) if level_key else []
    return Codes(label, level, finder_of_all(patterns))


def finder_of_all(patterns: list[re.Pattern[bytes]]) -> re.Pattern[bytes] | None:
    if patterns[1:]:
        return re.compile(b"^" + b"".join(b"(?=.*?%b)" % each.pattern for each in patterns))
    return patterns[0] if patterns else None


def _first(patterns: list[re.Pattern[bytes]], line: bytes) -> re.Match[bytes] | None:
    return next(filter(None, (pattern.search(line) for pattern in patterns)), None)


def _number_finders(line: bytes, key: str) -> list[re.Pattern[bytes]]:
    """The key may be spelt in several ways, and may come again in a nested object."""
    number = rb'\\?"? ?[:=] ?\\?"?(-?\d+)'
    any_spelling = rb"(?i:(%b))" % rb"[_.-]?".join(bytes([letter]) for letter in key.removeprefix("log").encode())
    spelt = [re.escape(name) + number for name, _ in re.findall(any_spelling + number, line)[:_MOST_NAMESAKES]]
    if spelt[1:]:
        return [re.compile(b"^" + b"".join(b"(?>.*?%b)" % each for each in spelt))]
    return [re.compile(each) for each in spelt]
