"""How bad a line says it is."""

import re
from typing import Literal

from reach_ci.logs.parsing.lazy import lazy

Level = Literal["", "debug", "info", "warning", "error", "fatal"]
LEVELS: tuple[Level, ...] = ("", "debug", "info", "warning", "error", "fatal")
_RANKS = {level: rank for rank, level in enumerate(LEVELS)}

_SPELLINGS: dict[Level, str] = {
    "debug": "trace trce debug dbug dbg vrb verbose fine finer finest d v",
    "info": "info information inf notice note log i",
    "warning": "warn warning wrn w",
    "error": "error err erro eror dpanic severe fail failed e",
    "fatal": "fatal ftl critical crit panic emerg emergency alert f",
}
LEVEL_WORDS = {word: level for level, words in _SPELLINGS.items() for word in words.split()}

_SYSLOG: tuple[Level, ...] = ("fatal", "fatal", "fatal", "error", "warning", "info", "info", "debug")

_ALARMS = (
    "error fail fails failed failure fatal panic exception critical crash crashed segfault killed denied refused "
    "unable cannot can't couldn't unreachable corrupt corrupted aborted deadlock timed oom"
)
ALARM_WORDS = frozenset(_ALARMS.split())
EXCEPTION_NAME = r"[A-Z]\w*(?:Error|Exception)\b"

_MORE_ALARMS = (
    *("could not", "is down", "went sick", "not responding", "command not found"),
    *("panicked", "core dumped", "segmentation fault", "terminate called"),
    # The system's errors, in words and by name.
    *("out of memory", "no space left", "quota exceeded", "read-only file system", "too many open files"),
    *("already in use", "no route to host"),
    *("enomem", "enospc", "emfile", "eacces", "eaddrinuse", "econnrefused", "ehostunreach", "etimedout"),
)
_PHRASES = "|".join([*sorted(ALARM_WORDS), *_MORE_ALARMS])
_CHINESE = "错误|失败|异常"
_PHRASE = lazy(rf"(?<![\w.-])(?:{_PHRASES})(?![\w-])")
_OTHER_ALARM = lazy(f"{EXCEPTION_NAME}|{_CHINESE}")
# Each phrase has one of these. They are found many times faster, and most lines have none.
_HINTS = frozenset(max(re.split("[ '-]", phrase), key=len).encode() for phrase in _PHRASES.split("|"))
_TO_SMALL_WORDS = bytes(ord(chr(byte).lower()) if bytes([byte]).isalpha() else ord(" ") for byte in range(256))
# "no error" and "error=<*>" are what healthy programs print.
_HARMLESS = lazy(r"(?i:\b(?:no|without) (?!space)\w+)|\w+=<\*>")


def level_of(word: str) -> Level:
    return LEVEL_WORDS.get(word.lower(), "")


def level_of_priority(priority: int) -> Level:
    """Syslog's, with or without a facility."""
    return _SYSLOG[priority % 8]


def is_error(level: str) -> bool:
    return level in ("error", "fatal")


def is_complaint(level: str) -> bool:
    return level in ("warning", "error", "fatal")


def worse(one: Level, other: Level) -> Level:
    return other if _RANKS[other] > _RANKS[one] else one


def sounds_like_failure(masked: str) -> bool:
    """For lines that have no level."""
    if not _has_an_alarm(masked):
        return False
    rest = _HARMLESS.sub("", masked)
    return rest == masked or _has_an_alarm(rest)


def _has_an_alarm(text: str) -> bool:
    if ("Error" in text or "Exception" in text or not text.isascii()) and _OTHER_ALARM.search(text):
        return True
    has_a_hint = not _HINTS.isdisjoint(text.encode(errors="replace").translate(_TO_SMALL_WORDS).split())
    return has_a_hint and bool(_PHRASE.search(text.lower()))
