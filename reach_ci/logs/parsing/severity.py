"""The level of a JSON or logfmt record: which field holds it, and on which scale."""

import re
from bisect import bisect_right
from collections.abc import Set
from typing import Any, NamedTuple

from reach_ci.logs.parsing.levels import LEVEL_WORDS, Level, level_of_priority

# Names are as `structured.by_plain_name` gives them. Programs use the shared ones for other things too.
_KEYS = (
    *("level", "severity", "levelname", "loglevel", "severitytext", "errorseverity", "lvl", "l", "s", "sev"),
    *("leveldisplayname", "severitylabel", "severityname", "loglevelname", "levellabel", "levelstr", "logseverity"),
    *("recordlevelname", "syslogseverity", "entrytype", "messagetype", "logtype", "lv", "at"),
)
_SHARED_KEYS = ("priority", "label", "type", "status", "tags")
_NUMERIC_KEYS = (
    *("severitynumber", "levelno", "levelvalue", "level", "loglevel", "severity", "lvl", "syslogseverity"),
    "priority",
)
# In a line of text these would be ordinary words.
_WORDS: dict[str, Level] = {
    **LEVEL_WORDS,
    **dict.fromkeys(("silly", "config", "t"), "debug"),
    **dict.fromkeys(("informational", "system", "success", "http", "audit", "normal"), "info"),
    "exception": "error",
}
_UNMISTAKABLE = {"debug", "info", "notice", "note", "system", "warn", "warning", "err", "error", "crit", "fatal"}
# As in `DEBUG2`, `ERROR+4` and `LEVEL_WARN`.
_WORD = re.compile(r"(?:log|level|loglevel)[_.]|[+-]?\d$")
_NUMBER = re.compile(r"(-?\d{1,6})(?:\.0+)?")


class _Scale(NamedTuple):
    """The lowest number of each level above debug."""

    info: int
    warning: int
    error: int
    fatal: int

    def level(self, number: int) -> Level:
        levels: tuple[Level, ...] = ("debug", "info", "warning", "error", "fatal")
        return levels[bisect_right(self, number)]


_OPENTELEMETRY = _Scale(9, 13, 17, 21)
_PYTHON = _Scale(20, 30, 40, 50)
_PINO = _Scale(30, 40, 50, 60)
_MONOLOG = _Scale(200, 300, 400, 500)
_GOOGLE = _Scale(200, 400, 500, 600)
_JAVA_UTIL = _Scale(800, 900, 1000, 1100)
_LOG4J = _Scale(20_000, 30_000, 40_000, 50_000)
_NEXTCLOUD = _Scale(1, 2, 3, 4)
_DOTNET = _Scale(2, 3, 4, 5)
_SLOG_ERROR = 8  # Its warning is syslog's, and pino has nothing below 10.
_WINDOWS: dict[int, Level] = {1: "fatal", 2: "error", 3: "warning", 5: "debug"}

# Scales overlap, so the fields beside the number say who wrote it.
_OF_PYTHON = {"lineno", "funcname", "pathname", "asctime", "processname", "created"}
_OF_PINO = {"msg", "pid", "hostname", "v"}
_OF_KLOG = {"ts", "caller", "msg"}
_OF_NEXTCLOUD = {"reqid", "remoteaddr", "app"}
_OF_WINDOWS = {"providername", "logname", "providerguid", "recordid", "eventrecordid"}
_OF_DOTNET = {"category", "categoryname", "messagetemplate", "sourcecontext"}
_OF_SYSLOG = {"shortmessage", "facility", "syslogfacility", "syslogidentifier", "realtimetimestamp", "cursor"}


class Severity(NamedTuple):
    """`word` is how the record spells it. `key` names the field, if that holds a number."""

    level: Level = ""
    word: str = ""
    key: str = ""


def has_level_key(fields: dict[str, Any]) -> bool:
    return not fields.keys().isdisjoint(("level", "severity", "levelname", "loglevel", "lvl", "at"))


def severity_of(fields: dict[str, Any]) -> Severity:
    """A word counts before a number, which may be on any scale."""
    if named := _named(fields, _KEYS):
        return named
    for key in filter(fields.__contains__, _NUMERIC_KEYS):
        if (number := _NUMBER.fullmatch(str(fields[key]))) and (key != "priority" or fields.keys() & _OF_SYSLOG):
            return Severity(_on_its_scale(key, int(number[1]), fields.keys()), "", key)
    if fields.keys() >= _OF_KLOG and ("v" in fields or "err" in fields):  # It gives a verbosity to all but errors.
        return Severity("info" if "v" in fields else "error")
    # The compact format of Serilog leaves out the level of what is only information.
    return _named(fields, _SHARED_KEYS) or Severity("info" if "mt" in fields else "")


def _named(fields: dict[str, Any], keys: tuple[str, ...]) -> Severity | None:
    for key in filter(fields.__contains__, keys):
        for word in fields[key] if isinstance(fields[key], list) else [fields[key]]:
            spelt = _WORD.sub("", word.strip().lower()) if isinstance(word, str) else ""
            if spelt in _WORDS and (keys is _KEYS or spelt in _UNMISTAKABLE):
                return Severity(_WORDS[spelt], word)
    return None


def _on_its_scale(key: str, number: int, keys: Set[str]) -> Level:
    if key == "severitynumber" or (key == "severity" and 8 <= number <= 24):
        return _OPENTELEMETRY.level(number) if number else ""
    if number >= 5000:
        return _LOG4J.level(number)
    if number >= 100:
        return (_GOOGLE if key == "severity" else _JAVA_UTIL if number > 600 else _MONOLOG).level(number)
    if key == "levelno" or keys & _OF_PYTHON or (number >= 10 and keys & {"name", "logger"} and not keys & _OF_PINO):
        return _PYTHON.level(number)
    if number == _SLOG_ERROR:
        return "error"
    if not 0 <= number < 8:
        return _PINO.level(number)
    if keys & _OF_SYSLOG or key in ("severity", "syslogseverity"):
        return level_of_priority(number)
    if keys & _OF_WINDOWS:
        return _WINDOWS.get(number, "info")
    if key == "loglevel" or keys & _OF_DOTNET:
        return _DOTNET.level(number)
    if "reqid" in keys or len(keys & _OF_NEXTCLOUD) > 1:
        return _NEXTCLOUD.level(number)
    # Up to 2 is the worst to syslog and the most harmless to nearly all others.
    return level_of_priority(number) if number > 2 else ""
