"""Structured answers: fit a JSON Schema to what providers accept, and check what comes back."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice, takewhile
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from reach_ci.core.text import clip

T = TypeVar("T")

_BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength"}
_BOUNDS |= {"minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties"}
_MOST_OPENINGS = 1000


class Shape(NamedTuple, Generic[T]):
    """The answer that is wanted. `check` takes parsed JSON and raises ValueError if it will not do.

    `description` tells a model whose server cannot enforce the schema.
    """

    schema: dict[str, Any] | None
    check: Callable[[Any], T]
    description: str


PROSE = Shape(None, str, "")


def closed_object(**properties: Any) -> dict[str, Any]:
    """Models write keys in this order, so reasons should come before conclusions."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def typed_shape(record: type[T], schema: dict[str, Any], description: str) -> Shape[T]:
    """The `record` may be more forgiving than the `schema` that is asked for."""

    def check(answer: Any) -> T:
        try:
            return msgspec.convert(answer, record, strict=False)
        except msgspec.ValidationError as error:
            raise ValueError(str(error)) from None

    return Shape(schema, check, description)


def shape_of(schema: dict[str, Any]) -> Shape[Any]:
    """The shape for a user's own JSON Schema. Raises ValueError if the schema itself is wrong."""
    import jsonschema
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    kind = jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)
    try:
        kind.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise ValueError(f"{error.json_path}: {error.message}") from None
    if not schema.keys() & kind.VALIDATORS.keys():
        raise ValueError("it, since it constrains nothing: write {type: object, properties: {NAME: {type: string}}}")
    validator = kind(schema, registry=Registry())  # An empty registry never fetches a $ref.

    def check(answer: Any) -> Any:
        try:
            error = jsonschema.exceptions.best_match(validator.iter_errors(answer))
        except Unresolvable as missing:
            raise ValueError(f"the schema's $ref {missing.ref} points nowhere") from None
        if error:
            raise ValueError(f"{error.json_path}: {error.message}")
        return answer

    return Shape(schema, check, f"Answer with JSON alone, matching this JSON Schema: {json.dumps(schema)}")


def unfenced(text: str) -> str:
    """Models without enforced output wrap JSON in a fence."""
    text = text.strip()
    fenced = None if text[:1] in ("{", "[") else re.search(r"(?s)```(?:json)?\s*([{\[].*)```", text)
    return fenced[1] if fenced else text


def has_the_keys_of(text: str, schema: dict[str, Any] | None) -> bool:
    """Whether the text is meant as the JSON answer, however much it looks like something else."""
    try:
        answer = schema and json.loads(unfenced(text), strict=False)
    except (ValueError, RecursionError):
        return False
    named = {key for part in _subschemas(schema) for key in part.get("properties", ())}
    items = answer if isinstance(answer, list) else [answer]
    return all(isinstance(each, dict) and each.keys() <= named for each in items)


def complaint(problem: ValueError) -> str:
    return f"That answer cannot be used: {problem}. Answer again with only the JSON that was asked for."


def parse_answer(text: str, shape: Shape[T]) -> T:
    if shape.schema is None:
        return shape.check(text.strip())
    try:
        answer = json.loads(unfenced(text), strict=False)
    except (ValueError, RecursionError) as error:
        for candidate in _json_within(text):
            with suppress(ValueError):
                return shape.check(candidate)
        raise ValueError(f"it is not JSON ({clip(str(error), 100)})") from None
    return shape.check(answer)


def _json_within(text: str) -> list[Any]:
    """The objects that stand among other text, the longest first: an example or an aside is shorter than the answer."""
    found: list[tuple[int, int, Any]] = []
    decoder, at = json.JSONDecoder(strict=False), 0
    for opening in islice(re.finditer(r'\{\s*+"|(?m:^)\[(?=\s*+\{)', text), _MOST_OPENINGS):
        if opening.start() >= at:
            try:
                value, at = decoder.raw_decode(text, opening.start())
                found.append((at - opening.start(), at, value))
            except (ValueError, RecursionError) as error:
                # What was spoilt may have been the answer, and neither a part of it nor an example may stand in.
                at = getattr(error, "pos", len(text))
                found.append((at - opening.start(), at, None))
    longest_first = [value for _, _, value in sorted(found, reverse=True, key=lambda each: each[:2])]
    return list(takewhile(lambda value: value is not None, longest_first))


def _subschemas(schema: Any) -> Iterator[dict[str, Any]]:
    if not isinstance(schema, dict):
        return
    yield schema
    named = [part for key in ("properties", "$defs", "definitions") for part in schema.get(key, {}).values()]
    listed = [part for key in ("anyOf", "allOf", "oneOf", "prefixItems") for part in schema.get(key, [])]
    for part in [*named, *listed, schema.get("items")]:
        yield from _subschemas(part)


def _objects(schema: dict[str, Any]) -> list[dict[str, Any]]:
    return [part for part in _subschemas(schema) if "properties" in part or "object" in part.get("type", "")]


def closed(schema: dict[str, Any], *, drop_bounds: bool = False) -> dict[str, Any] | None:
    """A copy in which no object takes unknown keys, or None if that would change what the schema asks for."""
    copy: dict[str, Any] = json.loads(json.dumps(schema))
    if copy.get("type") != "object":
        return None
    for part in _objects(copy):
        if not part.get("properties") or part.setdefault("additionalProperties", False) is not False:
            return None
    for part in _subschemas(copy) if drop_bounds else ():
        for bound in _BOUNDS & part.keys():
            del part[bound]
    return copy


def requires_everything(schema: dict[str, Any]) -> bool:
    return all(part["properties"].keys() <= set(part.get("required", ())) for part in _objects(schema))
