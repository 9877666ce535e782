"""The OpenAPI description, with each exposed recipe's settable vars."""

from http import HTTPStatus
from typing import Any

import msgspec
from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from reach_ci import __version__
from reach_ci.engine.recipe.schema import Var
from reach_ci.engine.recipe.variables import type_of
from reach_ci.redaction.redactor import Redactor
from reach_ci.redaction.secret_names import is_secret_name
from reach_ci.server import answers
from reach_ci.server.exposed import Exposed, ExposedRecipe
from reach_ci.server.serve_options import BODY_LIMIT

_SCHEMAS = "#/components/schemas/"
_RECORDS = (answers.RunAnswer, answers.TaskAnswer, answers.Accepted, answers.Health, answers.ProblemAnswer)
_REFUSALS = {
    400: "The body is not JSON",
    401: "The token is missing or wrong",
    403: "The Host or Origin is foreign",
    404: "No such recipe is exposed, or there is no such task",
    413: f"The body is larger than {BODY_LIMIT:,} bytes",
    422: "A var is not settable, missing, of the wrong type or past a limit",
    429: "A limit is reached; try again later",
    503: "The store, a recipe, the token or the workers are not available",
}


def _json(name: str) -> dict[str, Any]:
    return {"application/json": {"schema": {"$ref": _SCHEMAS + name}}}


CALL = {"requestBody": {"content": _json("Call")}}
FAILED_RUN = {500: {"description": "The run failed", "content": _json(answers.RunAnswer.__name__)}}


def responses(status: int, answer: type | str, *refusals: int) -> dict[int | str, dict[str, Any]]:
    """`answer` is a record or a media type."""
    content = {answer: {}} if isinstance(answer, str) else _json(answer.__name__)
    described: dict[int | str, dict[str, Any]] = {
        status: {"description": HTTPStatus(status).phrase, "content": content}
    }
    for code in sorted({403, *refusals, *([] if answer is answers.Health else [401, 429, 503])}):
        described[code] = {"description": _REFUSALS[code], "content": _json(answers.ProblemAnswer.__name__)}
    return described


def describe(app: FastAPI, exposed: Exposed, redactor: Redactor, *, has_token: bool) -> dict[str, Any]:
    document = get_openapi(title="reach-ci", version=__version__, routes=app.routes)
    for operation in (each for path in document["paths"].values() for each in path.values()):
        if "requestBody" not in operation:
            operation["responses"].pop("422", None)  # FastAPI's own, which no text parameter can cause.
    _, schemas = msgspec.json.schema_components(_RECORDS, ref_template=_SCHEMAS + "{name}")
    calls = [_call(offer, redactor, is_default=name == exposed.default) for name, offer in exposed.offers.items()]
    document["components"] = {"schemas": schemas | {"Call": {"anyOf": calls} if calls else {"type": "object"}}}
    if has_token:
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
    return document


def _call(offer: ExposedRecipe, redactor: Redactor, *, is_default: bool) -> dict[str, Any]:
    values = {name: _var(name, offer.recipe.vars.get(name, Var()), redactor) for name in sorted(offer.settable)}
    closed = {"type": "object", "additionalProperties": False}
    return closed | {
        "title": offer.name,
        "description": offer.recipe.description,
        "properties": {
            "recipe": {"const": offer.name},
            "vars": closed | {"properties": values, "required": sorted(offer.required)},
        },
        "required": ["recipe"] * (not is_default) + ["vars"] * bool(offer.required),
    }


def _var(name: str, declaration: Var, redactor: Redactor) -> dict[str, Any]:
    kind = type_of(declaration) or ""
    spelt = {"list": "array", "paths": "array", "encoding": "string", "integer": declaration.type or "number"}.get(
        kind, kind
    )
    default = None if declaration.secret or is_secret_name(name) else redactor.data(declaration.default)
    schema = {"type": spelt, "description": declaration.description, "default": default}
    return {key: value for key, value in schema.items() if value not in ("", None)}
