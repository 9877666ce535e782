"""Fit a model's arguments to a JSON Schema: refuse unknown ones, fill defaults, and convert where nothing is lost."""

import json
from copy import deepcopy
from decimal import Decimal
from typing import Any

from reach_ci.core.text import suggest
from reach_ci.llm.wire import Json

_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "integer", float: "number"}


def fitted(value: Any, schema: Any, root: Json, path: str = "") -> Any:
    """Raises ValueError for an unknown key. What cannot be converted is left for the validator to refuse."""
    options = _options(schema, root)
    kinds = {kind for option in options for kind in _kinds(option)}
    if kinds and not _suits(value, kinds):
        value = next((each for each in _respellings(value) if _suits(each, kinds)), value)
    matching = [option for option in options if not _kinds(option) or _suits(value, _kinds(option))]
    if len(matching) != 1:
        return value
    if isinstance(value, list):
        return [fitted(item, matching[0].get("items"), root, f"{path}{index}.") for index, item in enumerate(value)]
    return _fitted_object(value, matching[0], root, path) if isinstance(value, dict) else value


def _options(schema: Any, root: Json) -> list[Json]:
    if not isinstance(schema, dict):
        return []
    if "$ref" in schema:
        *_, group, name = f"//{schema['$ref']}".split("/")
        return _options(root.get(group, {}).get(name), root)
    branches = schema.get("anyOf") or schema.get("oneOf")
    if branches and "type" not in schema:
        return [option for branch in branches for option in _options(branch, root)]
    return [schema]


def _kind(value: Any) -> str:
    return _TYPES.get(type(value), "null")


def _kinds(schema: Json) -> set[str]:
    named = schema.get("type") or [_kind(choice) for choice in schema.get("enum", ())]
    return {named} if isinstance(named, str) else set(named)


def _suits(value: Any, kinds: set[str]) -> bool:
    return _kind(value) in kinds or (_kind(value) == "integer" and "number" in kinds)


def _respellings(value: Any) -> list[Any]:
    if type(value) is float:
        return [int(value)] if value.is_integer() else []
    if type(value) is int:
        return [str(value)]
    if not isinstance(value, str):
        return []
    try:
        parsed = json.loads(value.lower() if len(value) <= 5 else value)
    except (ValueError, RecursionError):
        return []
    if type(parsed) is float and (parsed != parsed or Decimal(repr(parsed)) != Decimal(value) or abs(parsed) > 2**53):
        return []
    return [] if isinstance(parsed, str) else [parsed, *_respellings(parsed)]


def _fitted_object(value: Json, schema: Json, root: Json, path: str) -> Json:
    properties: Json = schema.get("properties", {})
    is_open = "properties" not in schema or any(key in schema for key in ("patternProperties", "allOf"))
    extra = schema.get("additionalProperties", is_open)
    result = {}
    for name, entry in value.items():
        if name not in properties and extra is False and "patternProperties" not in schema:
            cure = suggest(name, properties) if properties else "it takes none"
            raise ValueError(f'unknown argument "{path}{name}"; {cure}')
        wanted = properties.get(name, extra)
        # Models write null for "not given".
        is_absent = entry is None and name in properties and name not in schema.get("required", ())
        if not is_absent or any("null" in _kinds(option) for option in _options(wanted, root)):
            result[name] = fitted(entry, wanted, root, f"{path}{name}.")
    defaults = {
        name: each["default"] for name, each in properties.items() if isinstance(each, dict) and "default" in each
    }
    return (
        deepcopy({name: default for name, default in defaults.items() if name not in result and default is not None})
        | result
    )
