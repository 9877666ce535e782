"""A function that a model may call."""

import inspect
import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import update_wrapper
from types import MethodType
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar, overload

from reach_ci.agent.tool_schema import Schema, describe
from reach_ci.calls.context import Context
from reach_ci.core.errors import UsageError
from reach_ci.llm.wire import Json, ToolSignature

P = ParamSpec("P")
R = TypeVar("R")

ANY_TASK = "*"

_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
_NAME = r"[A-Za-z0-9_-]{1,64}"


class Tool:
    """With neither `parameters` nor `args_schema`, the function's hints give the schema.

    Calls to `read_only` tools run in parallel. `fallback` gets the same arguments when this tool has failed.
    `error_types` are the exceptions, or their names, with which it refuses: they are no crash, and are not tried again.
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
        error_types: Sequence[type[Exception] | str] = (),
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
        self.error_types = [error_types] if isinstance(error_types, str | type) else list(error_types)
        self.group = group
        self.read_only = read_only
        self.timeout = timeout
        self.retry = retry
        self.fallback = fallback
        self.output_schema = _schema(output_schema)

        taken = _parameters(function)
        self.takes_context = "context" in taken and taken["context"].annotation is Context
        self.takes_consent = "confirmed" in taken
        # What a partial has bound is the caller's choice, and not the model's.
        ours = {"confirmed", "context" * self.takes_context, *getattr(function, "keywords", ())}
        named = [each for each in taken.values() if each.kind not in _VARIADIC and each.name not in ours]
        needed = [each for each in named if each.default is each.empty]
        optional = [each.name for each in named if each not in needed]
        declared = _schema(args_schema) if parameters is None else Schema.from_parameters(parameters, optional)
        listed = declared.json_schema.get("properties", {}) if declared else {}
        # A handler may take all its arguments as one mapping, as in `def handle(args)`.
        self._takes_mapping = (
            bool(declared) and len(taken.keys() - ours) == len(needed) == 1 and needed[0].name not in listed
        )
        unlisted = [] if self._takes_mapping else [each for each in needed if each.name not in listed]
        if declared and unlisted:
            declared = declared.joined(Schema.from_hints(function, unlisted))
        self.args_schema = declared or Schema.from_hints(function, named)
        result = f"\nReturns: {json.dumps(self.output_schema.json_schema)}" if self.output_schema else ""
        if self.error_types:
            result += f"\nMay fail with: {', '.join(str(getattr(each, '__name__', each)) for each in self.error_types)}"
        self.signature = ToolSignature(
            self.name, self.description + result, _for_the_model(self.args_schema.json_schema)
        )

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.function(*arguments, **keywords)

    def __get__(self, instance: object, owner: type | None = None) -> "Tool":
        """`@tool` on a method gives each instance its own."""
        return self if instance is None else self._remake(MethodType(self.function, instance))

    def __repr__(self) -> str:
        return f"Tool({self.name!r})"

    def _remake(self, function: Callable[..., Any]) -> "Tool":
        kept = ("output_schema", "error_types", "keywords", "group", "read_only", "timeout", "retry", "fallback")
        return Tool(self.name, self.description, function, **{name: getattr(self, name) for name in kept})

    def refuses_with(self, error: BaseException) -> bool:
        return any(kind in self.error_types or kind.__name__ in self.error_types for kind in type(error).__mro__)

    def start(self, arguments: Json, context: Context, *, confirmed: bool) -> Any:
        """Call the function with checked arguments. An async one gives an awaitable."""
        arguments = {name: value for name, value in arguments.items() if name != "confirmed"}
        ours: Json = {"confirmed": confirmed} if self.takes_consent else {}
        ours |= {"context": context} if self.takes_context else {}
        return self.function(arguments, **ours) if self._takes_mapping else self.function(**arguments, **ours)


class TypedTool(Tool, Generic[P, R]):
    """What `@tool` gives: a tool that type checkers still see as its function."""

    if TYPE_CHECKING:

        def __call__(self, *arguments: P.args, **keywords: P.kwargs) -> R: ...


def _for_the_model(schema: Json) -> Json:
    properties = {name: each for name, each in schema.get("properties", {}).items() if name != "confirmed"}
    shown: Json = {"type": "object", "additionalProperties": False} | schema | {"properties": properties}
    required = [name for name in shown.pop("required", ()) if name != "confirmed"]
    return shown | {"required": required} if required else shown


def _schema(given: Schema | Mapping[str, Any] | None) -> Schema | None:
    return Schema.from_json_schema(given) if isinstance(given, Mapping) else given


def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    with suppress(ValueError):  # Some functions written in C have no signature.
        return inspect.signature(function).parameters
    return {}


@overload
def tool(function: Callable[P, R], /, **options: Any) -> TypedTool[P, R]: ...
@overload
def tool(**options: Any) -> Callable[[Callable[P, R]], TypedTool[P, R]]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Make a function a tool. It stays callable. `options` are those of `Tool`."""

    def decorate(function: Callable[..., Any]) -> Tool:
        made: Tool = TypedTool(func=function, **options)
        update_wrapper(made, function, updated=())
        return made

    return decorate if function is None else decorate(function)
