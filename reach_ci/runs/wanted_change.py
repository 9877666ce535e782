"""Which change a recipe will ask for, told before it runs."""

from collections.abc import Mapping
from typing import Any

from reach_ci.config.environment import Environment
from reach_ci.core.values import TemplateError, is_true, to_text
from reach_ci.engine.recipe.plan import Recipe
from reach_ci.engine.recipe.variables import resolve_vars
from reach_ci.git.change_range import RangeRequest
from reach_ci.redaction.redactor import Redactor


def change_request(
    recipe: Recipe, given: Mapping[str, Any], environment: Environment, redactor: Redactor
) -> tuple[RangeRequest | None, bool]:
    """Which change the recipe reads, and whether with its commits. None where earlier steps have a say in that."""
    reads = ((step, call.action) for step in recipe.steps for call in step.calls if call.action.traits.reads_change)
    values, _ = resolve_vars(recipe, given, environment, redactor)
    try:
        for step, action in reads:
            if action.model_gives_input or (action.recipe and step.after):
                continue
            arguments = step.input.render(values)
            if action.recipe:
                return change_request(action.recipe, arguments, environment, redactor)
            request = RangeRequest(*(to_text(arguments.get(key)) for key in RangeRequest._fields))
            return None if step.after else request, is_true(arguments.get("commits"))
    except TemplateError:
        pass
    return None, False
