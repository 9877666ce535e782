"""A function that a model may call."""

import inspect
import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import update_wrapper
from types import MethodType
from typing import Any, overload

from reach_ci.agent.schema import Schema, describe
from reach_ci.core.errors import UsageError
from reach_ci.llm.wire import Json, ToolSpec
from reach_ci.tools.context import Context

_NAME = r"[A-Za-z0-9_-]{1,64}"


class Tool:
    """With neither `parameters` nor `args_schema`, the function's hints give the schema.

    Calls to `read_only` tools run in parallel. `fallback` gets the same arguments when this tool has failed.
    A parameter named `confirmed` is never the model's to set: it is true once the user has said yes.
    """

    def __init__(
        self,
        name: str = "",
        description: str = "",
        func: Callable[..., Any] | None = None,
        parameters: Mapping[str, Any] | None = None,
        *,
        handler: Callable[..., Any] | None = None,
        args_schema: Schema | Mapping[str, Any] | None = None,
        output_schema: Schema | Mapping[str, Any] | None = None,
        keywords: Sequence[str] = (),
        group: str = "",
        read_only: bool = False,
        timeout: float | None = None,
        retry: int | None = None,
        fallback: "Tool | None" = None,
    ) -> None:
        function = func or handler
        if not callable(function):
            raise UsageError(f'the tool "{name}" has no function; pass it as func= or handler=')
        self.name = name or getattr(function, "__name__", "")
        if not re.fullmatch(_NAME, self.name):
            raise UsageError(f'"{self.name}" cannot be a tool\'s name; give name= up to 64 letters, digits, _ and -')
        self.function = function
        self.description = description or describe(function)[0]
        self.keywords = [keywords] if isinstance(keywords, str) else list(keywords)
        self.group = group
        self.read_only = read_only
        self.timeout = timeout
        self.retry = retry
        self.fallback = fallback
        self.output_schema = _schema(output_schema)

        taken = _parameters(function)
        self.takes_context = "context" in taken and taken["context"].annotation is Context
        self._takes_consent = "confirmed" in taken
        named = [
            each
            for each in taken.values()
            if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
            and each.name not in ("confirmed", "context" if self.takes_context else "")
        ]
        if parameters is not None:
            args_schema = Schema.from_parameters(
                parameters, [each.name for each in named if each.default is not each.empty]
            )
        self.args_schema = _schema(args_schema) or Schema.from_hints(function, named)
        properties = {
            name: each
            for name, each in self.args_schema.json_schema.get("properties", {}).items()
            if name != "confirmed"
        }
        # A handler may take all its arguments as one mapping, as in `def handle(args)`.
        takes_any = any(each.kind is each.VAR_KEYWORD for each in taken.values())
        needs_one = len(named) == 1 and named[0].default is named[0].empty
        self._takes_mapping = needs_one and named[0].name not in properties and not takes_any
        result = f"\nReturns: {json.dumps(self.output_schema.json_schema)}" if self.output_schema else ""
        closed: Json = (
            {"type": "object", "additionalProperties": False}
            | self.args_schema.json_schema
            | {"properties": properties}
        )
        if required := [name for name in closed.pop("required", ()) if name != "confirmed"]:
            closed["required"] = required
        self.spec = ToolSpec(self.name, self.description + result, closed)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.function(*arguments, **keywords)

    def __get__(self, instance: object, owner: type | None = None) -> "Tool":
        """`@tool` on a method gives each instance its own."""
        return self if instance is None else self._remake(MethodType(self.function, instance))

    def __repr__(self) -> str:
        return f"Tool({self.name!r})"

    def _remake(self, function: Callable[..., Any]) -> "Tool":
        kept = ("output_schema", "keywords", "group", "read_only", "timeout", "retry", "fallback")
        return Tool(self.name, self.description, function, **{name: getattr(self, name) for name in kept})

    def start(self, arguments: Json, context: Context, *, confirmed: bool) -> Any:
        """Call the function with checked arguments. An async one gives an awaitable."""
        arguments = {name: value for name, value in arguments.items() if name != "confirmed"}
        ours: Json = {"confirmed": confirmed} if self._takes_consent else {}
        ours |= {"context": context} if self.takes_context else {}
        return self.function(arguments, **ours) if self._takes_mapping else self.function(**arguments, **ours)


def _schema(given: Schema | Mapping[str, Any] | None) -> Schema | None:
    return Schema.from_json_schema(given) if isinstance(given, Mapping) else given


def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    with suppress(ValueError):  # Some functions written in C have no signature.
        return inspect.signature(function).parameters
    return {}


@overload
def tool(function: Callable[..., Any], /, **options: Any) -> Tool: ...
@overload
def tool(**options: Any) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Make a function a tool. It stays callable. `options` are those of `Tool`."""

    def decorate(function: Callable[..., Any]) -> Tool:
        made = Tool(func=function, **options)
        update_wrapper(made, function, updated=())
        return made

    return decorate if function is None else decorate(function)
