"""The systemd unit that a line is about, under a name that all its instances share."""

import re

from reach_ci.logs.parsing.lazy import lazy

_NAME = r"(?<![\w.@\\-])(\w[\w.\\-]{0,255}?)"
_TYPE = r"\.(service|socket|timer|mount|automount|swap|path|scope|target|slice|device)(?![\w-]|\.\w)"
_UNIT = lazy(rf'{_NAME}(?:(@)[^\s"]{{0,255}}?)?{_TYPE}')
_MOST_IN_A_LINE = 4
# What follows a hash or a UUID is often random too.
_FROM_AN_ID_ON = lazy(r"(?:^|(?<=[-_.]))[a-z]?[0-9a-f]{8,}(?![g-z]).*")
# php8.2-fpm and k3s are names, while session-c2 and job1042 are numbered.
_NUMBERED = lazy(r"(?<=[-_])[^-_\d]*+\d[^-_]*+|\d{3,}")
_RUN = lazy(r"\*(?:[-_.]\*)+")


def unit_of(line: str, message: str) -> str:
    """Empty unless systemd wrote the line or it starts with the unit, as its bare messages do."""
    if "systemd" in line:  # A name with a colon after it may have been taken for a logger's, and so for header.
        last_of_the_header = line[: max(line.find(message), 0)].rstrip().rpartition(" ")[2]
        found = _UNIT.match(last_of_the_header) or _UNIT.search(message)
    else:
        found = _UNIT.match(line) if line.partition(" ")[0].endswith(":") else None
    if not found:
        return ""
    name = _NUMBERED.sub("*", _FROM_AN_ID_ON.sub("*", found[1].replace("\\x2d", "-")))
    return f"{_RUN.sub('*', name)}{found[2] or ''}.{found[3]}"


def finder_of_units(line: str) -> re.Pattern[bytes]:
    """The header or another field may name a unit too."""
    units = min(max(len(_UNIT.findall(line)), 1), _MOST_IN_A_LINE)
    return re.compile(b"^" + b"(?>.*?%b)" % _UNIT.pattern.encode() * units)
