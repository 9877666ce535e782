"""A step's output as JSON data that gives back exactly the same value."""

from typing import Any

from msgspec import structs

from reach_ci.core.records import Finding

SIZE_LIMIT = 4 * 1024 * 1024

_TAG = "$"


class CannotSave(Exception):
    pass


def pack(output: Any) -> Any:
    """Records other than findings are refused: one may hold a diff line by line, in which no redactor sees a key."""
    room = SIZE_LIMIT

    def plain(value: Any) -> Any:
        nonlocal room
        kind = type(value)
        room -= len(value) + 4 if kind is str else 8
        if room < 0:
            raise CannotSave
        if value is None or kind in (str, bool, float) or (kind is int and value.bit_length() < 1024):
            return value
        if kind is list:
            return [plain(item) for item in value]
        if kind is dict and _TAG not in value and all(type(key) is str for key in value):
            return {plain(key): plain(entry) for key, entry in value.items()}
        if kind is dict:
            # An entry with a name keeps it, since the name may say that the value is a secret.
            entries = [[plain(key), plain({key: entry} if _is_name(key) else entry)] for key, entry in value.items()]
            return {_TAG: "dict", "of": entries}
        if kind is tuple:
            return {_TAG: "tuple", "of": plain(list(value))}
        if kind is Finding:
            return {_TAG: "finding", "of": plain(structs.asdict(value))}
        raise CannotSave

    try:
        return plain(output)
    except RecursionError:
        raise CannotSave from None


def unpack(data: Any) -> Any:
    if isinstance(data, list):
        return [unpack(item) for item in data]
    if not isinstance(data, dict):
        return data
    if _TAG not in data:
        return {key: unpack(entry) for key, entry in data.items()}
    parts = unpack(data["of"])
    if data[_TAG] == "dict":
        return {key: entry[key] if _is_name(key) else entry for key, entry in parts}
    return tuple(parts) if data[_TAG] == "tuple" else Finding(**parts)


def _is_name(key: object) -> bool:
    return type(key) is str and key != _TAG
