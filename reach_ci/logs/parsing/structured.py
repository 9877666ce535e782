"""JSON lines and logfmt."""

import re
from typing import Any

import msgspec

from reach_ci.logs.parsing.levels import ALARM_WORDS

_MESSAGE_KEYS = ("msg", "message", "MESSAGE", "Message", "log", "event", "@m", "@mt", "text", "short_message")
_LEVEL_KEYS = ("level", "severity", "lvl", "levelname", "log.level", "loglevel", "Level", "LogLevel", "@l", "at")
_OUTCOME_KEYS = ("status", "state", "result", "outcome")
_ERROR_KEYS = ("error", "err", "exception", "exc_info", "error.message")

_PAIR = re.compile(r'([\w.@-]+)=(?:"((?:[^"\\]|\\.)*+)"|(\S*+))\s*')
_LOGFMT = re.compile(rf"(?:{_PAIR.pattern}){{2,}}+$")
_JSON_PAIR = re.compile(r'"([\w.@-]+)" ?: ?"((?:[^"\\]|\\.)*+)"?')
_MOST_KEYS = 12


def read_fields(text: str) -> dict[str, Any] | None:
    if text.startswith(('{"', '{ "')):
        try:
            return msgspec.json.decode(text, type=dict[str, Any])
        except (msgspec.DecodeError, RecursionError):  # A line that was cut still has its first fields.
            return dict(reversed(_JSON_PAIR.findall(text))) or None
    if "=" in text and _LOGFMT.match(text):
        fields = {key: quoted.replace('\\"', '"') or bare for key, quoted, bare in _PAIR.findall(text)}
        return fields if _first(fields, _MESSAGE_KEYS + _LEVEL_KEYS) else None
    return None


def _first(fields: dict[str, Any], keys: tuple[str, ...]) -> str:
    return next((value for key in keys if isinstance(value := fields.get(key), str) and value.strip()), "")


def level_word(fields: dict[str, Any]) -> str:
    return _first(fields, _LEVEL_KEYS)


def message_of(fields: dict[str, Any]) -> str:
    """Other fields are values. A record with no message is known by its keys."""
    return _first(fields, _MESSAGE_KEYS) or " ".join(f"{key}=0" for key in sorted(fields)[:_MOST_KEYS])


def bad_outcome(fields: dict[str, Any]) -> str:
    """A job that goes from ok to failed often keeps its message and its level."""
    outcomes = (f"{key}={fields[key]}" for key in _OUTCOME_KEYS if str(fields.get(key)).lower() in ALARM_WORDS)
    return next(outcomes, "")


def error_of(fields: dict[str, Any]) -> str:
    """One message often covers many causes, and a new cause is news."""
    nested = next((value for key in _ERROR_KEYS if isinstance(value := fields.get(key), dict)), {})
    lines = (_first(fields, _ERROR_KEYS) or _first(nested, _MESSAGE_KEYS)).strip().splitlines() or [""]
    return lines[-1] if lines[0].startswith("Traceback") else lines[0]
