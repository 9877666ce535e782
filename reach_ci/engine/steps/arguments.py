"""Read rendered input, whose types are known only at run time."""

from typing import Any

from reach_ci.core.errors import ToolError
from reach_ci.core.values import to_text


def mapping(arguments: dict[str, Any], key: str) -> dict[str, Any]:
    value = arguments.get(key) or {}
    if not isinstance(value, dict):
        raise ToolError(f"input.{key} must be a mapping, but its template gave a {type(value).__name__}")
    return value


def text_mapping(arguments: dict[str, Any], key: str) -> dict[str, str]:
    return {name: to_text(value) for name, value in mapping(arguments, key).items()}
