"""What a tool takes or gives: a JSON Schema for the model, and the check that holds it."""

import inspect
import re
from collections import ChainMap
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import partial
from traceback import walk_stack
from types import SimpleNamespace
from typing import Annotated, Any, NotRequired, TypedDict, get_args, get_origin, get_type_hints

import msgspec

from reach_ci.agent.coerce_arguments import fitted
from reach_ci.core.errors import UsageError
from reach_ci.llm.schemas import shape_of
from reach_ci.llm.wire import Json

_TYPE_NAMES = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
}
_PARAMETER_SECTION = r"(?m)^(?:(?:Args|Arguments|Parameters):\s*$|:param )"
_PARAMETER = r"(?m)^( *)(?::param (?:\S+ )?)?(\w+)(?: \(.*?\))?: +(.*(?:\n\1 +.*)*)"


class Schema:
    """`check` returns the value in the form to use, or raises ValueError."""

    def __init__(self, json_schema: Json, check: Callable[[Any], Any]) -> None:
        self.json_schema = json_schema
        self.check = check

    @classmethod
    def from_json_schema(cls, json_schema: Mapping[str, Any]) -> "Schema":
        try:
            return cls(dict(json_schema), shape_of(dict(json_schema)).check)
        except ValueError as error:
            raise UsageError(f"this is no JSON Schema; correct {error}") from None

    @classmethod
    def from_parameters(cls, parameters: Mapping[str, Any], optional: Collection[str] = ()) -> "Schema":
        """From a schema, or just a type, for each name. One is required unless it has a default or says otherwise."""
        if parameters.get("type") == "object":
            return cls.from_json_schema(parameters)
        properties, required = {}, []
        for name, given in parameters.items():
            entry = properties[name] = dict(given) if isinstance(given, Mapping) else {"type": given}
            if isinstance(kind := getattr(entry.get("type"), "__name__", entry.get("type")), str):
                entry["type"] = _TYPE_NAMES.get(kind, kind)
            says = entry.pop("required") if isinstance(entry.get("required"), bool) else None
            required += [name] if says or (says is None and "default" not in entry and name not in optional) else []
        return cls.from_json_schema({"type": "object", "properties": properties, "required": required})

    @classmethod
    def from_hints(cls, function: Callable[..., Any], parameters: Collection[inspect.Parameter]) -> "Schema":
        definitions: Json = {}
        try:
            hints = _hints(function, parameters)
            fields = {each.name: hints.get(each.name, Any) for each in parameters}
            optional = {
                each.name: NotRequired[fields[each.name]] for each in parameters if each.default is not each.empty
            }
            record = TypedDict("_Arguments", fields | optional)  # type: ignore[misc]
            definitions |= msgspec.json.schema(record, schema_hook=partial(_custom_schema, definitions))["$defs"]
        except (TypeError, NameError) as error:
            cure = "use plain types, dataclasses or models, or give the tool its parameters"
            raise UsageError(f"the hints of {function!r} make no JSON Schema ({error}); {cure}") from None
        schema = definitions.pop("_Arguments")
        del schema["title"]
        described = describe(function)[1]
        for each in parameters:
            notes = get_args(fields[each.name]) if get_origin(fields[each.name]) is Annotated else ()
            if text := next((note for note in notes if isinstance(note, str)), described.get(each.name)):
                schema["properties"][each.name]["description"] = text
            if type(each.default) in (str, int, float, bool) and each.default != "":
                schema["properties"][each.name]["default"] = each.default

        def check(value: Any) -> Any:
            try:
                return msgspec.convert(value, record, dec_hook=_custom_value)
            except msgspec.ValidationError as error:
                raise ValueError(str(error)) from None

        return cls(schema | ({"$defs": definitions} if definitions else {}), check)

    def joined(self, other: "Schema") -> "Schema":
        """With the other's parameters too."""
        mine, theirs = self.json_schema, other.json_schema
        properties, required = (
            theirs["properties"] | mine.get("properties", {}),
            [*theirs["required"], *mine.get("required", ())],
        )
        return Schema.from_json_schema(theirs | mine | {"properties": properties, "required": required})

    def arguments(self, given: Json) -> Json:
        checked: Json = self.check(fitted(given, self.json_schema, self.json_schema))
        return checked


def _annotated(function: Any) -> Any:
    """What holds the hints and the docstring of a partial or of a callable object."""
    while isinstance(function, partial):
        function = function.func
    return function if inspect.isroutine(function) else type(function).__call__


def _hints(function: Callable[..., Any], parameters: Collection[inspect.Parameter]) -> dict[str, Any]:
    """A hint that is kept as text may name a class of the function in which the tool is being made."""
    hinted = SimpleNamespace(
        __annotations__={each.name: each.annotation for each in parameters if each.annotation is not each.empty}
    )
    names = getattr(inspect.unwrap(_annotated(function)), "__globals__", {})
    try:
        return get_type_hints(hinted, names, include_extras=True)
    except NameError:
        around = ChainMap(*(frame.f_locals for frame, _ in walk_stack(inspect.currentframe())))
        return get_type_hints(hinted, names, around, include_extras=True)


def describe(function: Callable[..., Any]) -> tuple[str, dict[str, str]]:
    """The docstring's text, and what it says of each parameter."""
    text = inspect.getdoc(_annotated(function)) or ""
    start = match.start() if (match := re.search(_PARAMETER_SECTION, text)) else len(text)
    entries = re.findall(_PARAMETER, text[start:])
    return text[:start].strip(), {name: " ".join(words.split()) for _, name, words in entries}


def _custom_schema(definitions: Json, kind: Any) -> Json:
    if hasattr(kind, "__fspath__"):
        return {"type": "string"}
    if not hasattr(kind, "model_json_schema"):
        raise NotImplementedError
    schema: Json = kind.model_json_schema()
    definitions |= schema.pop("$defs", {})
    return schema


def _custom_value(kind: Any, value: Any) -> Any:
    return getattr(kind, "model_validate", kind)(value)


def plain(value: Any) -> Any:
    """A tool's result as JSON-like data."""

    def other(each: Any) -> Any:
        return each.model_dump(mode="json") if hasattr(each, "model_dump") else str(each)

    with suppress(TypeError, ValueError, RecursionError):
        return (
            value.decode(errors="replace")
            if isinstance(value, bytes)
            else msgspec.to_builtins(value, enc_hook=other, str_keys=True)
        )
    return str(value)
