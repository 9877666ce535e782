"""Turn a document's data into typed records, reporting every fault instead of the first.

A record may have an `example` to show, and `hints` for keys that people expect: the key that is meant, or advice.
"""

from contextlib import suppress
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, cast, get_args, get_origin

import msgspec

from reach_ci.core.document import Document, KeyPath
from reach_ci.core.errors import FileFaults
from reach_ci.core.text import closest, suggest

T = TypeVar("T")

BOOLEAN_WORDS = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}

_INVALID: Any = object()
_KINDS: dict[Any, str] = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "a list, as in [a, b]",
    dict: "a mapping of keys to values",
}


def conform(document: Document, record: type[T], data: Any, path: KeyPath = ()) -> T:
    """Faults go to the document and faulty values give way to defaults, so that checking can go on."""
    result = _convert(document, data, record, path)
    return record() if result is _INVALID else cast(T, result)


def _convert(document: Document, value: Any, wanted: Any, path: KeyPath) -> Any:
    try:
        return msgspec.convert(value, wanted)
    except msgspec.ValidationError:
        return _convert_piecewise(document, value, wanted, path)


def _options(wanted: Any) -> list[Any]:
    if get_origin(wanted) is Annotated:
        return _options(get_args(wanted)[0])
    if get_origin(wanted) in (Union, UnionType):
        return [option for member in get_args(wanted) for option in _options(member)]
    return [] if wanted is NoneType else [wanted]


def _is_record(option: Any) -> bool:
    return isinstance(option, type) and issubclass(option, msgspec.Struct)


def _convert_piecewise(document: Document, value: Any, wanted: Any, path: KeyPath) -> Any:
    options = _options(wanted)
    records = [option for option in options if _is_record(option)]
    if isinstance(value, dict) and records:
        return _record(document, value, records, path)
    for option in options:
        if isinstance(value, dict) and get_origin(option) is dict:
            entries = {key: _convert(document, value[key], get_args(option)[1], (*path, key)) for key in value}
            return {key: entry for key, entry in entries.items() if entry is not _INVALID}
        if isinstance(value, list) and get_origin(option) is list:
            kind = get_args(option)[0]
            items = [_convert(document, item, kind, (*path, index)) for index, item in enumerate(value)]
            # A blank keeps later items at their index, and so at their line.
            return [item if item is not _INVALID else kind() if _is_record(kind) else "" for item in items]
    return _scalar(document, value, wanted, path)


def _scalar(document: Document, value: Any, wanted: Any, path: KeyPath) -> Any:
    options = _options(wanted)
    choices = [choice for option in options if get_origin(option) is Literal for choice in get_args(option)]
    bound = ""
    if isinstance(value, str | int | float):
        text = document.spellings.get(path, str(value))
        if str in options:
            return text
        word = text.strip().lower()
        try:
            return msgspec.convert(BOOLEAN_WORDS.get(word, word) if bool in options else word, wanted, strict=False)
        except msgspec.ValidationError as error:
            bound = str(error).rpartition("`")[2]
        if choices:
            document.fault(path, f'"{text}" is not allowed; {suggest(text, choices)}')
            return _INVALID
    # A list comes last, since its example would otherwise run into the next kind.
    kinds = sorted(dict.fromkeys(map(_describe, options)), key=lambda kind: ", as in" in kind)
    document.fault(
        path, f"must be {'one of ' + ', '.join(choices) if choices else ' or '.join(kinds)}{bound}{_meaning(wanted)}"
    )
    return _INVALID


def _describe(option: Any) -> str:
    kind = get_origin(option) or option
    entry = _options(get_args(option)[-1])[0] if kind in (list, dict) and get_args(option) else kind
    if not (example := getattr(entry, "example", "")):
        return _KINDS.get(kind, _KINDS[dict])
    if kind is list:
        return f"a list, as in [{example}]"
    return f"a mapping, as in {{NAME: {example}}}" if kind is dict else f"a mapping, as in {example}"


def _meaning(wanted: Any) -> str:
    """The description of a key, where the schema has one."""
    notes = (meta for part in (wanted, *get_args(wanted)) for meta in getattr(part, "__metadata__", ()))
    text = next((meta.description for meta in notes if meta.description), "")
    return text and f" ({text[0].lower()}{text[1:]})"


@cache
def _fields(record: Any) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(record)}


def _record(document: Document, value: dict[str, Any], records: list[Any], path: KeyPath) -> Any:
    record = records[0]
    if tag_field := record.__struct_config__.tag_field:
        by_tag = {option.__struct_config__.tag: option for option in records}
        value = dict(value)
        tag = str(value.pop(tag_field, ""))
        if not (record := by_tag.get(tag.lower())):
            problem = f'"{tag}" is unknown' if tag else "is missing"
            document.fault((*path, tag_field), f"{problem}; {suggest(tag, by_tag)}")
            return _INVALID
    fields = _fields(record)
    accepted = {}
    for key, entry in value.items():
        if key not in fields:
            meant = getattr(record, "hints", {}).get(key) or closest(key, fields)
            cure = suggest(meant or key, fields) if meant is None or meant in fields else meant
            document.fault((*path, key), f"unknown key; {cure}")
            # Read on as if it were spelt right, so that one slip is one fault.
            if meant not in fields or meant in value:
                continue
            converted = _INVALID
            with suppress(FileFaults):
                converted = _convert(Document(""), entry, fields[meant].type, ())
        else:
            meant = key
            converted = _INVALID if entry is None else _convert(document, entry, fields[key].type, (*path, key))
        if converted is not _INVALID:
            accepted[fields[meant].name] = converted
    return record(**accepted)
