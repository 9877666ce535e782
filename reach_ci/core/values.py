"""How templates look into values and write them out."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from reach_ci.core.errors import ToolError
from reach_ci.core.spelt_number import SpeltNumber
from reach_ci.core.text import suggest

MISSING: Any = object()
LENGTH_LIMIT = 32 * 1024 * 1024


class TemplateError(ToolError):
    pass


def child(value: Any, key: Any) -> Any:
    """A mapping's entry, a list's item or a record's field. Never a method, so `news.items` is the key."""
    if isinstance(value, Mapping):
        if not isinstance(key, str | int | float):
            return MISSING
        return value[key] if key in value else value.get(str(key), MISSING)
    if isinstance(value, list | tuple | str) and isinstance(key, int):
        return value[key] if -len(value) <= key < len(value) else MISSING
    if isinstance(value, msgspec.Struct) and key in value.__struct_fields__:
        return getattr(value, key)
    return MISSING


def why_missing(value: Any, key: Any) -> str:
    if isinstance(value, Mapping | msgspec.Struct):
        keys = map(str, value) if isinstance(value, Mapping) else value.__struct_fields__
        return f'there is no key "{key}"; {suggest(str(key), keys)}'
    if isinstance(value, list | tuple):
        return f'a list of {len(value)} has no item "{key}"'
    if isinstance(value, str):
        return f'text has no key "{key}"; use it whole or, if it is JSON, give its step preprocess: "json.loads(x)"'
    return f'{"null" if value is None else "a plain value"} has no key "{key}"'


def to_text(value: Any) -> str:
    """Text stays as it is, null is nothing, and all else is JSON."""
    if isinstance(value, str):
        return value
    if isinstance(value, SpeltNumber):
        return str(value)
    return "" if value is None else msgspec.json.format(to_json(value), indent=0).decode()


def to_json(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value, enc_hook=_as_written)
    except (TypeError, ValueError, RecursionError) as error:
        raise TemplateError(f"the value cannot be written as JSON: {error}") from None


def _as_written(value: object) -> msgspec.Raw:
    if not isinstance(value, SpeltNumber):
        raise TypeError(f"a {type(value).__name__} is not data")
    return msgspec.Raw(str(value))


def is_true(value: Any) -> bool:
    """Vars and commands give text, in which "false" must not count as true."""
    if isinstance(value, str):
        return value.strip().lower() not in ("", "false", "no", "off", "0", "none", "null")
    return bool(value)


def refuse_length(length: int) -> None:
    if length > LENGTH_LIMIT:
        raise TemplateError(f"the result would pass the limit of {LENGTH_LIMIT:,} characters or items")


def joined(texts: Iterable[str]) -> str:
    pieces, length = [], 0
    for text in texts:
        refuse_length(length := length + len(text))
        pieces.append(text)
    return "".join(pieces)
