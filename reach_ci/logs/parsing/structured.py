"""JSON lines and logfmt."""

import re
from functools import lru_cache
from typing import Any

import msgspec

from reach_ci.logs.parsing.lazy import lazy
from reach_ci.logs.parsing.levels import ALARM_WORDS
from reach_ci.logs.parsing.severity import has_level_key

_MESSAGE_KEYS = (
    *("msg", "message", "log", "event", "m", "mt", "recordmessage", "text", "shortmessage", "textpayload", "body"),
    *("renderedmessage", "messagetemplate", "jsonpayloadmessage", "jsonpayloadmsg", "fieldsmessage", "bodystringvalue"),
)
_OUTCOME_KEYS = ("status", "state", "result", "outcome")
_ERROR_KEYS = ("error", "err", "exception", "excinfo", "errormessage", "errmessage", "errmsg", "exceptionmessage")
# Objects that hold what other programs put at the top.
_ENVELOPES = {"log", "jsonpayload", "fields", "record", "level", "syslog", "body", "error", "err", "exception"}
_NO_SENTENCE = lazy("agent|^ua$|time|date|request|name$")
_SENTENCE = lazy(r"[^\W\d_]\S* \S")

_PAIR = lazy(r'([\w.@-]+)=(?:"((?:[^"\\]|\\.)*+)"|(\S*+))\s*')
_LOGFMT = lazy(rf"(?:{_PAIR.pattern}){{2,}}+$")
_JSON_PAIR = lazy(r'"([\w.@-]+)" ?: ?"((?:[^"\\]|\\.)*+)"?')
_MOST_KEYS = 12


def read_fields(text: str) -> dict[str, Any] | None:
    if text.startswith(('{"', '{ "')):
        try:
            return msgspec.json.decode(text, type=dict[str, Any])
        except (msgspec.DecodeError, RecursionError):  # A line that was cut still has its first fields.
            return dict(reversed(_JSON_PAIR.findall(text))) or None
    if "=" in text and _LOGFMT.match(text):
        fields = {key: quoted.replace('\\"', '"') or bare for key, quoted, bare in _PAIR.findall(text)}
        named = by_plain_name(fields)
        return fields if _first(named, _MESSAGE_KEYS) or has_level_key(named) else None
    return None


def by_plain_name(fields: dict[str, Any], prefix: str = "", depth: int = 0) -> dict[str, Any]:
    """`log.level`, `Log_Level` and `level` inside `log` are all `loglevel`. Of two such, the first counts."""
    named: dict[str, Any] = {}
    for key, value in reversed(fields.items()):
        name = _plain_name(key)
        if isinstance(value, dict) and name in _ENVELOPES and depth < 2:
            named |= by_plain_name(value, prefix + name, depth + 1)
        else:
            named[prefix + name] = value
    return named


@lru_cache(maxsize=1024)
def _plain_name(key: str) -> str:
    return re.sub(r"[@_.-]", "", key).lower()


def _first(fields: dict[str, Any], keys: tuple[str, ...]) -> str:
    return next((value for key in keys if isinstance(value := fields.get(key), str) and value.strip()), "")


def message_of(named: dict[str, Any], *, has_level: bool) -> str:
    """Other fields are values. A record with a level has a message, whatever it calls it."""
    if (message := _first(named, _MESSAGE_KEYS)) or not has_level:
        return message
    texts = (value for key, value in named.items() if isinstance(value, str) and not _NO_SENTENCE.search(key))
    return ["", *filter(_SENTENCE.match, texts)][-1]


def keys_of(fields: dict[str, Any]) -> str:
    """What a record with no message is known by."""
    return " ".join(f"{key}=0" for key in sorted(fields)[:_MOST_KEYS])


def bad_outcome(fields: dict[str, Any]) -> str:
    """A job that goes from ok to failed often keeps its message and its level."""
    outcomes = (f"{key}={fields[key]}" for key in _OUTCOME_KEYS if str(fields.get(key)).lower() in ALARM_WORDS)
    return next(outcomes, "")


def error_of(fields: dict[str, Any]) -> str:
    """One message often covers many causes, and a new cause is news."""
    lines = _first(fields, _ERROR_KEYS).strip().splitlines() or [""]
    return lines[-1] if lines[0].startswith("Traceback") else lines[0]
