"""How bad a line says it is."""

import re
from typing import Literal

Level = Literal["", "debug", "info", "warning", "error", "fatal"]
LEVELS: tuple[Level, ...] = ("", "debug", "info", "warning", "error", "fatal")

_SPELLINGS: dict[Level, str] = {
    "debug": "trace debug dbg verbose fine finer finest d v",
    "info": "info information inf notice note log i",
    "warning": "warn warning wrn w",
    "error": "error err erro eror severe fail failed e",
    "fatal": "fatal ftl critical crit panic emerg emergency alert f",
}
LEVEL_WORDS = {word: level for level, words in _SPELLINGS.items() for word in words.split()}

_SYSLOG: tuple[Level, ...] = ("fatal", "fatal", "fatal", "error", "warning", "info", "info", "debug")
_BY_TENS: tuple[Level, ...] = ("debug", "debug", "info", "warning", "error", "fatal")

_ALARMS = (
    "error fail fails failed failure fatal panic exception critical crash crashed segfault killed denied refused "
    "unable cannot can't couldn't unreachable corrupt corrupted aborted deadlock timed oom"
)
ALARM_WORDS = frozenset(_ALARMS.split())
EXCEPTION_NAME = r"[A-Z]\w*(?:Error|Exception)\b"

_PHRASES = "|".join([*sorted(ALARM_WORDS), "out of memory", "no space left", "could not"])
_CHINESE = "错误|失败|异常"
_ALARM = re.compile(rf"(?<![\w.-])(?i:{_PHRASES})(?![\w-])|{EXCEPTION_NAME}|{_CHINESE}")
# Several times faster, and most lines have none.
_STEM = re.compile(f"{_PHRASES}|{_CHINESE}")
# "no error", "error=<*>" and "3 passed, 0 failed" are what healthy programs print.
_HARMLESS = re.compile(
    r"(?i:\b(?:no|without) (?!space)\w+)|\w+=<\*>|[,;] <\*> failed|(?i:failed|error): <\*>(?:[,;]| \w+: <)"
)


def level_of(value: object) -> Level:
    """Numbers are syslog's priorities below 8, and bunyan's and pino's levels from 10."""
    word = str(value).lower()
    if not (word.isdecimal() and len(word) < 4):
        return LEVEL_WORDS.get(word, "")
    number = int(word)
    return _SYSLOG[number] if number < 8 else _BY_TENS[min(max(number // 10, 1), 6) - 1]


def is_error(level: str) -> bool:
    return level in ("error", "fatal")


def worse(one: Level, other: Level) -> Level:
    return max(one, other, key=LEVELS.index)


def sounds_like_failure(masked: str) -> bool:
    """For lines that have no level."""
    return bool(_STEM.search(masked.lower()) and _ALARM.search(masked) and _ALARM.search(_HARMLESS.sub("", masked)))
