"""Records as JSON text, for the store or another process.

`json` does the text, because msgspec refuses the half characters that stand for a file name which is not UTF-8.
"""

import json
import os
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")


def to_json(record: object, *, sort_keys: bool = False) -> str:
    """Paths become text. With `sort_keys`, equal values give equal texts, and a job's identity rests on that form."""
    data = msgspec.to_builtins(record, str_keys=True, enc_hook=_plain)
    return json.dumps(data, sort_keys=True) if sort_keys else json.dumps(data, separators=(",", ":"))


def without_defaults(value: Any) -> Any:
    """Records as their fields, less those that `from_json` fills in. They are a third of a quiet run's result."""
    if isinstance(value, list):
        return [without_defaults(each) for each in value]
    if not isinstance(value, msgspec.Struct):
        return value
    given = ((name, getattr(value, name), default) for name, default in _defaults(type(value)))
    return {name: without_defaults(each) for name, each, default in given if each != default}


@cache
def _defaults(kind: type[msgspec.Struct]) -> list[tuple[str, Any]]:
    fields = msgspec.structs.fields(kind)
    return [
        (each.name, each.default if each.default_factory is msgspec.NODEFAULT else each.default_factory())
        for each in fields
    ]


def from_json(text: str | bytes, kind: type[T]) -> T:
    """Raises ValueError for text that is no such record."""
    return msgspec.convert(json.loads(text), kind, str_keys=True, dec_hook=_path)


def _plain(value: Any) -> Any:
    return float(value) if isinstance(value, float) else os.fspath(value)


def _path(_kind: type, text: Any) -> Path:
    return Path(text)
