"""What can be told from a recipe before it runs."""

from collections.abc import Iterator, Mapping
from typing import Any

from reach_ci.config.environment import Environment
from reach_ci.config.project import Project
from reach_ci.core.events import Say
from reach_ci.core.values import TemplateError, is_true, to_text
from reach_ci.engine.recipe.plan import PlannedStep, Recipe
from reach_ci.engine.recipe.variables import resolve_vars
from reach_ci.git.change_range import RangeRequest
from reach_ci.redaction.redactor import Redactor


def environment_of(recipe: Recipe, project: Project, say: Say) -> Environment:
    return Environment.of(project, say, None if recipe.is_packaged else recipe.file.parent)


def calls_to(recipe: Recipe, attribute: str, value: object) -> list[PlannedStep]:
    """The steps that call a tool with this attribute."""
    return [step for step in recipe.steps if any(getattr(call.action, attribute, None) == value for call in step.calls)]


def sub_recipes(recipe: Recipe) -> Iterator[tuple[PlannedStep, Recipe]]:
    return ((step, called) for step in recipe.steps for called in step.sub_recipes)


def reaches(recipe: Recipe, attribute: str, value: object = True) -> bool:
    """Whether it, or a recipe that it calls, calls a tool with this attribute."""
    return bool(calls_to(recipe, attribute, value)) or any(
        reaches(called, attribute, value) for _, called in sub_recipes(recipe)
    )


def reads_a_change(recipe: Recipe) -> bool:
    return reaches(recipe, "name", "review.change")


def change_request(
    recipe: Recipe, given: Mapping[str, Any], environment: Environment, redactor: Redactor
) -> tuple[RangeRequest | None, bool]:
    """Which change the recipe reads, and whether with its commits. None where earlier steps have a say in that."""
    values, _ = resolve_vars(recipe, given, environment, redactor)
    try:
        for step in calls_to(recipe, "name", "review.change"):
            arguments = step.input.render(values)
            request = RangeRequest(*(to_text(arguments.get(key)) for key in RangeRequest._fields))
            return None if step.after else request, is_true(arguments.get("commits"))
        for step, called in sub_recipes(recipe):
            if reads_a_change(called) and not step.after:
                return change_request(called, step.input.render(values), environment, redactor)
    except TemplateError:
        pass
    return None, False


def remembers(recipe: Recipe) -> bool:
    return reaches(recipe, "remembers")
