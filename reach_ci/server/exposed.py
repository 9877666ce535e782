"""The recipes that callers may run, and the check of what a caller asks for."""

import logging
import re
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

import msgspec

from reach_ci.config.project import Project
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import Fault, FileFaults, UsageError
from reach_ci.core.events import Listener, say_nothing
from reach_ci.core.text import suggest
from reach_ci.engine.recipe.load import current_recipe
from reach_ci.engine.recipe.plan import Recipe
from reach_ci.engine.recipe.variables import PREDEFINED, UNKNOWN, objection_to, resolve_vars
from reach_ci.redaction.redactor import Redactor
from reach_ci.redaction.secret_names import is_secret_name
from reach_ci.runs.prepare import prepare
from reach_ci.runs.request import RunRequest, new_run_id
from reach_ci.runs.trusted_settings import environment_of
from reach_ci.server.answers import RequestRefused
from reach_ci.server.serve_options import NESTING_LIMIT, SECRET_CHARACTERS_LIMIT, SECRETS_LIMIT, Exposure

HOW_TO_OPEN = "to let callers set a var, mark it settable: true or start the server with --settable VAR"

_SHAPE = 'the body must be a JSON object such as {"recipe": "name", "vars": {"name": "value"}}'
_PROBLEMS_TOLD = 10
_PLAIN_NAME = r"(?:[a-z_-]{1,40}|[A-Z_]{1,40})[0-9]?"

_log = logging.getLogger(__name__)


class ExposedRecipe(NamedTuple):
    """`request` has all that the operator decided."""

    name: str
    recipe: Recipe
    request: RunRequest
    settable: set[str]
    required: set[str]

    @property
    def closed(self) -> set[str]:
        """The vars that callers cannot set, although no `--var` fixes them."""
        return self.recipe.var_names.difference(self.settable, self.request.vars, PREDEFINED)


class Exposed:
    def __init__(self, options: Exposure, project: Project, redactor: Redactor) -> None:
        self._options = options
        self._project = project
        self._redactor = redactor
        self.offers: dict[str, ExposedRecipe] = {}
        self._names: dict[str, str] = {}
        for reference in filter(None, (options.config, *options.expose)):
            offer = self._load(reference)
            first = self.offers.setdefault(offer.name, offer)
            if not first.recipe.file.samefile(offer.recipe.file):
                raise UsageError(f'{first.request.recipe} and {reference} are both "{offer.name}"; rename one file')
            self._names = {reference: offer.name, offer.recipe.name: offer.name} | self._names
        self._names |= {name: name for name in self.offers}
        self.default = options.config and self._names[options.config]

    def _load(self, reference: str) -> ExposedRecipe:
        options = self._options
        recipe = current_recipe(reference, options.python_path)
        recipe.document.raise_faults()
        fixed = {name: value for name, value in options.vars.items() if name in _var_names(recipe)}
        supplied, _ = resolve_vars(recipe, fixed, environment_of(recipe, self._project, say_nothing), self._redactor)
        marked = {name for name, declaration in recipe.vars.items() if declaration.settable}
        settable = (marked | _var_names(recipe).intersection(options.settable)) - fixed.keys()
        required = settable.difference(supplied, PREDEFINED) & {found.name for found in recipe.wanted if found.required}
        request = RunRequest(
            recipe=reference,
            vars=fixed,
            to=options.to,
            settings_file=options.settings_file,
            python_path=options.python_path,
        )
        return ExposedRecipe(recipe.file.stem, recipe, request, settable, required)

    def check_named_vars(self) -> None:
        options = self._options
        known = {name for offer in self.offers.values() for name in _var_names(offer.recipe)}
        for option, names in (("--var", options.vars), ("--settable", options.settable)):
            for name in sorted(set(names) - known):
                shown = name.partition("=")[0] + "=..." * ("=" in name)
                raise UsageError(f'{option}: no exposed recipe has a var "{shown}"; {suggest(name, known)}')
        for name in sorted(options.vars.keys() & options.settable):
            raise UsageError(f'--var fixes "{name}", so it cannot be --settable too; give it a default in .env instead')

    def rehearse(self, listener: Listener) -> None:
        """Raise now what would fail every run: a var that nobody can supply, a wrong destination, no model."""
        for offer in self.offers.values():
            unknown = dict.fromkeys(offer.required, UNKNOWN)
            request = msgspec.structs.replace(offer.request, vars=offer.request.vars | unknown)
            try:
                with ExitStack() as cleanup:
                    prepare(offer.recipe, request, self._redactor, Deadline(), listener, cleanup)
            except FileFaults as error:
                raise FileFaults(_with_hint(fault) for fault in error.faults) from None
            except UsageError as error:
                raise UsageError(f"{offer.name} cannot be served from here: {error}") from None

    def admit(self, body: bytes) -> RunRequest:
        """The request to run, with an id. Raises a `RequestRefused`, which never repeats a value."""
        name, given = _parse(body)
        offer = self._current(name)
        problems = list(self._problems(offer, given))
        if problems:
            raise RequestRefused(422, "; ".join(problems[:_PROBLEMS_TOLD]))
        return msgspec.structs.replace(offer.request, vars=given | offer.request.vars, run_id=new_run_id())

    def _current(self, asked: str | None) -> ExposedRecipe:
        name = self.default if asked is None else self._names.get(asked)
        if not name:
            problem = 'the body needs a "recipe"' if asked is None else "no such recipe is exposed"
            cure = f"choose from {', '.join(self.offers)}" if self.offers else "start the server with --expose"
            raise RequestRefused(404, f"{problem}; {cure}")
        offer = self.offers[name]
        if not offer.recipe.sources.are_current():
            try:
                offer = self.offers[name] = self._load(offer.request.recipe)
            except UsageError as error:
                _log.error("%s", self._redactor.text(str(error)))
                raise RequestRefused(
                    503, f"the recipe {name} was edited and has faults; the server's log has them"
                ) from None
        return offer

    def _problems(self, offer: ExposedRecipe, given: dict[str, Any]) -> Iterator[str]:
        if closed := [name for name in given if name not in offer.settable]:
            # An odd name could be a secret in the wrong place.
            shown = [self._redactor.text(name) if re.fullmatch(_PLAIN_NAME, name) else "?" for name in closed[:5]]
            choice = ", ".join(sorted(offer.settable)) or "none"
            cure = "--var fixes its value" if offer.request.vars.keys() >= set(closed) else HOW_TO_OPEN
            yield f"not settable: {', '.join(shown)} (the settable vars of {offer.name} are: {choice}); {cure}"
        secrets: list[str] = []
        for name in sorted(offer.settable & given.keys()):
            declaration = offer.recipe.vars.get(name)
            if _is_deeper(given[name], NESTING_LIMIT):
                yield f'the var "{name}" is nested past the limit of {NESTING_LIMIT}'
            elif declaration and (objection := objection_to(given[name], declaration)):
                yield f'the var "{name}" {objection}'
            else:
                secrets += _secrets({name: given[name]}, is_secret=bool(declaration and declaration.secret))
        if len(secrets) > SECRETS_LIMIT or sum(map(len, secrets)) > SECRET_CHARACTERS_LIMIT:
            yield f"the secrets are past the limit of {SECRETS_LIMIT} values or {SECRET_CHARACTERS_LIMIT:,} characters"
        for name in sorted(offer.required - given.keys()):
            yield f'the var "{name}" is required'


def _var_names(recipe: Recipe) -> set[str]:
    """The date holds for a whole run, so a recipe has it even if only one that it calls does."""
    return recipe.var_names.difference(PREDEFINED) | {"today_date"}


def _with_hint(fault: Fault) -> Fault:
    hint = "; for callers to supply it, declare it with settable: true or add --settable VAR"
    return fault._replace(message=fault.message + hint) if "nothing supplies" in fault.message else fault


def _parse(body: bytes) -> tuple[str | None, dict[str, Any]]:
    """A null stands for what is left out."""
    try:
        data = msgspec.json.decode(body.removeprefix(b"\xef\xbb\xbf").strip() or b"{}")
    except (ValueError, msgspec.DecodeError, RecursionError):
        raise RequestRefused(400, f"this is not JSON in UTF-8, or is nested too deeply; {_SHAPE}") from None
    if not isinstance(data, dict):
        raise RequestRefused(422, _SHAPE)
    name, given = data.pop("recipe", None), data.pop("vars", None)
    if data:
        raise RequestRefused(422, f'a caller gives only "recipe" and "vars", and the operator all else; {_SHAPE}')
    if not isinstance(name, str | None) or not isinstance(given, dict | None):
        raise RequestRefused(422, _SHAPE)
    return name, {key: value for key, value in (given or {}).items() if value is not None}


def _secrets(value: object, *, is_secret: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for name, part in value.items():
            yield from _secrets(part, is_secret=is_secret or is_secret_name(name))
    elif isinstance(value, list):
        for part in value:
            yield from _secrets(part, is_secret=is_secret)
    elif is_secret:
        yield str(value)


def _is_deeper(value: object, limit: int) -> bool:
    if not isinstance(value, list | dict):
        return False
    parts = value.values() if isinstance(value, dict) else value
    return not limit or any(_is_deeper(part, limit - 1) for part in parts)
