"""Load and check all that a run needs, so that it fails before anything is spent."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from reach_ci.config.environment import Environment
from reach_ci.config.models import HOW_TO_SET_A_MODEL
from reach_ci.config.project import Project
from reach_ci.config.settings import Settings, load_settings
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import Fault, FileFaults, UsageError
from reach_ci.core.events import Say
from reach_ci.core.git import find_repository
from reach_ci.core.packaged import packaged
from reach_ci.core.redaction import Redactor
from reach_ci.core.text import closest
from reach_ci.forges.scope import Scope, ScopeRequest, resolve_scope
from reach_ci.llm.pool import ModelPool
from reach_ci.recipe.load import load_recipe
from reach_ci.recipe.locate import locate
from reach_ci.recipe.plan import PlannedStep, Recipe
from reach_ci.recipe.variables import UNKNOWN, resolve_vars
from reach_ci.runs.request import RunRequest
from reach_ci.templates.values import TemplateError, to_text
from reach_ci.tools.context import Context


class Prepared(NamedTuple):
    recipe: Recipe
    values: dict[str, Any]
    context: Context


def prepare(request: RunRequest, redactor: Redactor, deadline: Deadline, say: Say) -> Prepared:
    folder = Path.cwd()
    recipe = load_recipe(locate(request.recipe, folder), request.python_path)
    project = Project(folder, find_repository(folder))
    scope = None if recipe.document.faults else _reviewed_scope(recipe, request, project, redactor)
    project = Project(folder, project.repository, scope.pin if scope else None)
    environment = environment_of(recipe, project, say)
    values, faults = check_vars(recipe, request.vars, environment, redactor)
    if faults := recipe.document.faults + faults:
        raise FileFaults(faults)
    _refuse_misspelt_vars(recipe, request.vars, say)
    settings = load_settings(project, environment, request.settings_file, redactor, say)
    _require_models(recipe, settings)
    context = Context(
        settings=settings,
        project=project,
        redactor=redactor,
        models=ModelPool(redactor, say),
        deadline=deadline,
        say=say,
        scope=scope,
        debug=request.debug,
    )
    return Prepared(recipe, values, context)


def environment_of(recipe: Recipe, project: Project, say: Say) -> Environment:
    environment = Environment(os.environ, project)
    beside = [] if recipe.file.parent == packaged("recipes") else [recipe.file.parent]
    environment.load(list(dict.fromkeys([*project.folders, *beside])), say)
    return environment


def _calls(recipe: Recipe, wanted: Callable[[Any], object]) -> Iterator[tuple[PlannedStep, Any]]:
    return ((step, call.action) for step in recipe.steps for call in step.calls if wanted(call.action))


def _sub_recipes(recipe: Recipe) -> Iterator[tuple[PlannedStep, Recipe]]:
    return ((step, action.recipe) for step, action in _calls(recipe, lambda action: getattr(action, "recipe", None)))


def check_vars(
    recipe: Recipe, given: Mapping[str, Any], environment: Environment, redactor: Redactor
) -> tuple[dict[str, Any], list[Fault]]:
    """The recipe's vars, and the faults in them and in those of every recipe that it calls."""
    values, faults = resolve_vars(recipe, given, environment, redactor)
    for step, called in _sub_recipes(recipe):
        faults += check_vars(called, dict.fromkeys(step.input_keys, UNKNOWN), environment, redactor)[1]
    return values, faults


def _refuse_misspelt_vars(recipe: Recipe, given: Mapping[str, Any], say: Say) -> None:
    used = {*recipe.vars, *(found.name for found in recipe.wanted)}
    for name in given.keys() - used:
        if meant := closest(name, used - given.keys(), 0.75):
            raise UsageError(f'{recipe.name} has no var "{name}"; did you mean "{meant}"?')
        say("WARNING", f'{recipe.name} does not use the var "{name}"')


def _require_models(recipe: Recipe, settings: Settings) -> None:
    for step, _ in _calls(recipe, lambda action: getattr(action, "uses_configured_model", False)):
        if step.is_essential and not settings.endpoints():
            raise UsageError(
                f'step {step.name} needs a model; {HOW_TO_SET_A_MODEL}, or add when: "{{{{ has_model }}}}"'
            )


def _reviewed_scope(recipe: Recipe, request: RunRequest, project: Project, redactor: Redactor) -> Scope | None:
    """The change that this recipe reviews, if it does. Settings wait for this: none may come from that change."""
    if not _reviews(recipe):
        return None
    environment = environment_of(recipe, project, lambda *_: None)
    environment.forget_if_tracked()
    wanted = _scope_request(recipe, request.vars, environment, redactor)
    try:
        return resolve_scope(wanted or ScopeRequest(), project.repository)
    except UsageError:
        if wanted:
            raise
        return None


def _reviews(recipe: Recipe) -> bool:
    return any(_calls(recipe, _reads_a_change)) or any(_reviews(called) for _, called in _sub_recipes(recipe))


def _reads_a_change(action: Any) -> bool:
    return getattr(action, "name", "") == "review.change"


def _scope_request(
    recipe: Recipe, given: Mapping[str, Any], environment: Environment, redactor: Redactor
) -> ScopeRequest | None:
    """None where earlier steps have a say in which change is meant."""
    values, _ = resolve_vars(recipe, given, environment, redactor)
    try:
        for step, _ in _calls(recipe, _reads_a_change):
            arguments = step.input.render(values)
            return None if step.after else ScopeRequest(*(to_text(arguments.get(key)) for key in ScopeRequest._fields))
        for step, called in _sub_recipes(recipe):
            if _reviews(called) and not step.after:
                return _scope_request(called, step.input.render(values), environment, redactor)
    except TemplateError:
        pass
    return None
