"""Give a recipe's vars their values."""

import json
import math
import os
import re
import time
from collections.abc import Mapping
from typing import Any

import msgspec

from reach_ci.config.environment import Environment
from reach_ci.core.conform import BOOLEAN_WORDS
from reach_ci.core.document import FAULT_LIMIT
from reach_ci.core.errors import Fault
from reach_ci.core.spelt_number import SpeltNumber, spelt
from reach_ci.core.text import closest
from reach_ci.engine.recipe.bounds import breach_of, disorders
from reach_ci.engine.recipe.plan import Recipe
from reach_ci.engine.recipe.schema import Var, VarType
from reach_ci.redaction.redactor import Redactor
from reach_ci.redaction.secret_names import is_secret_name

PREDEFINED = ("today_date", "has_model")
UNKNOWN: Any = object()  # Stands for a value that will be known only during the run.

# A var called `path` or `language` does not mean these.
_ALWAYS_SET = frozenset(
    {"PATH", "HOME", "LANG", "LANGUAGE", "USER", "LOGNAME", "SHELL", "TERM", "PWD", "HOSTNAME", "MAIL", "NAME"}
    | {"EDITOR", "VISUAL", "PAGER", "DISPLAY"}
)
_OTHER_FORMATS = {
    **dict.fromkeys(("vars", "inputs"), "name the var alone, as in {{ city }}"),
    **dict.fromkeys(("steps", "outputs"), "give the step an output_key, and name that alone"),
    **dict.fromkeys(("env", "secrets"), "declare the variable under vars, and name it alone"),
    "item": "only a step with for_each has one",
}
_TYPES: dict[VarType, type] = {
    "string": str,
    "boolean": bool,
    "integer": int,
    "number": float,
    "list": list,
    "object": dict,
}


def predefined(has_model: bool) -> dict[str, Any]:
    return {"today_date": time.strftime("%Y-%m-%d"), "has_model": has_model}


def resolve_vars(
    recipe: Recipe, given: Mapping[str, Any], environment: Environment, redactor: Redactor
) -> tuple[dict[str, Any], list[Fault]]:
    values: dict[str, Any] = {}
    faults: list[Fault] = []
    for name in dict.fromkeys([*recipe.vars, *(found.name for found in recipe.wanted), *given]):
        declaration = recipe.vars.get(name)
        value = given[name] if name in given else _look_up(name, environment, declared=bool(declaration))
        if declaration and (value is None or (value == "" and name not in given and declaration.default is not None)):
            value = declaration.default
        if value is None:
            continue
        if is_secret_name(name) or (declaration and declaration.secret):
            redactor.add(value)
        try:
            values[name] = _within_bounds(value, declaration) if declaration and value is not UNKNOWN else value
        except ValueError as error:
            values[name] = UNKNOWN
            faults.append(recipe.document.fault_at(("vars", name), redactor.text(f'"{value}" {error}')))
    faults += [
        recipe.document.fault_at(("vars", name), redactor.text(why)) for name, why in disorders(recipe.vars, values)
    ]
    return values, faults + _unsupplied(recipe, values, environment)


def _look_up(name: str, environment: Environment, *, declared: bool) -> str | None:
    # An undeclared name never reads the process environment, so a typo cannot pull in a stray secret.
    places: list[tuple[Mapping[str, str], str]] = [(environment.dotenv, name), (environment.dotenv, name.upper())]
    if declared:
        places += [(environment.process, key) for key in (name, name.upper()) if key == name or key not in _ALWAYS_SET]
    return next((source[key] for source, key in places if key in source), None)


def type_of(declaration: Var) -> VarType | None:
    """The declared type, or else the default's. One with bounds and neither is a number."""
    is_bounded = declaration.min is not None or declaration.max is not None or declaration.not_above
    kinds = (name for name, kind in _TYPES.items() if type(declaration.default) is kind)
    return declaration.type or next(kinds, "number" if is_bounded else None)


def objection_to(value: Any, declaration: Var) -> str:
    """Why a value that came as JSON does not suit its var, in words that do not repeat it. Empty if it does."""
    name = type_of(declaration)
    try:
        typed = _typed(value, declaration)
    except (ValueError, RecursionError):
        typed = None
    # Where text is meant, a list could become several arguments of a command.
    is_wrong = (name == "string" and isinstance(typed, list | dict)) or (
        isinstance(typed, float) and not math.isfinite(typed)
    )
    if typed is not None and not is_wrong:
        return breach_of(typed, declaration)
    return f"must be of the type {'number' if name == 'integer' and not declaration.type else name}"


def _within_bounds(value: Any, declaration: Var) -> Any:
    typed = _typed(value, declaration)
    if breach := breach_of(typed, declaration):
        raise ValueError(breach)
    return typed


def _typed(value: Any, declaration: Var) -> Any:
    name = type_of(declaration)
    if name is None or (name == "string" and not (declaration.type and isinstance(value, int | float))):
        return value
    if name == "string":
        return str(value) if isinstance(value, SpeltNumber) else json.dumps(value)
    if name == "encoding":
        from reach_ci.core.decoding import ENCODING_CURE, find_encoding

        if not (isinstance(value, str) and find_encoding(value)):
            raise ValueError(f"is no known encoding; {ENCODING_CURE}")
        return value
    if name == "paths":
        return [
            path if path == "-" else os.path.abspath(os.path.expanduser(str(path)))
            for path in _typed(value, Var(type="list"))
        ]
    try:
        given = _parse(value.strip(), name) if isinstance(value, str) else value
        typed: Any = msgspec.convert(float(given) if isinstance(given, float) else given, _TYPES[name], strict=False)
        return spelt(typed, str(given)) if name == "number" else typed
    except (ValueError, RecursionError):
        if name == "integer" and not declaration.type:  # A default of 80 does not rule out 82.5.
            return _typed(value, Var(type="number"))
        example = {"boolean": "true or false", "object": '{"key": "value"}', "list": "a,b"}.get(name, "5")
        raise ValueError(
            f"is no {name}; give a value such as {example}, or declare the var with type: string"
        ) from None


def _parse(text: str, name: VarType) -> Any:
    if name == "boolean":
        return BOOLEAN_WORDS.get(text.lower(), text)
    if name == "object" or (name == "list" and re.match(r'\[\s*["{\[\]\d]', text)):
        return json.loads(text, parse_float=lambda number: spelt(float(number), number))
    return [item.strip() for item in text.split(",") if item.strip()] if name == "list" else text.removesuffix("%")


def _unsupplied(recipe: Recipe, values: Mapping[str, Any], environment: Environment) -> list[Fault]:
    faults = []
    known = {*values, *recipe.vars, *PREDEFINED, *(step.output_key for step in recipe.steps if step.output_key)}
    lacking = [
        found for found in recipe.wanted if found.required and not (found.name in values or found.name in PREDEFINED)
    ]
    for name, _, path in lacking[:FAULT_LIMIT]:
        cure = f"pass --var {name}=VALUE, set {name.upper()} in .env, or give it a default under vars"
        if name in recipe.vars:
            path = ("vars", name)
        elif name in _OTHER_FORMATS:
            cure = _OTHER_FORMATS[name]
        elif any(step.name == name for step in recipe.steps):
            cure = "that is a step's name; give the step an output_key, and use that"
        elif name in environment.process or name.upper() in environment.process:
            cure = f"declare it under vars to read it from the environment, or {cure}"
        elif similar := closest(name, known, 0.75):
            cure = f'did you mean "{similar}"? If not, {cure}'
        faults.append(recipe.document.fault_at(path, f'nothing supplies "{name}"; {cure}'))
    return faults
