"""`type: recipe`: run another recipe as one step."""

from typing import Any

from reach_ci.calls.context import Context
from reach_ci.calls.ledger import OpenLedger
from reach_ci.core.document import FAULT_LIMIT
from reach_ci.core.errors import FileFaults, ToolError, UsageError
from reach_ci.core.events import Event, StepEvent
from reach_ci.core.text import suggest
from reach_ci.engine.execution import execute
from reach_ci.engine.recipe.load import load_recipe
from reach_ci.engine.recipe.plan import Action, Recipe
from reach_ci.engine.recipe.schema import RecipeTool
from reach_ci.engine.recipe.site import Site
from reach_ci.engine.recipe.variables import resolve_vars
from reach_ci.engine.templates.protocol import Scope
from reach_ci.formats.layout import report_data

DEPTH_LIMIT = 10
LOAD_LIMIT = 1000


class SubRecipeAction(Action):
    default_timeout: float = 3600

    def __init__(self, tool: RecipeTool, site: Site) -> None:
        site = site.at("recipe")
        site.require(tool.recipe, "other.yaml")
        try:
            self.recipe = _load(tool.recipe, site) if tool.recipe else None
        except FileFaults as error:
            site.document.faults += error.faults[:FAULT_LIMIT]
        except UsageError as error:
            site.fault(str(error))
        if self.recipe:
            self.traits = self.recipe.traits

    def check_input(self, given: dict[str, Any], site: Site) -> dict[str, Any]:
        if self.recipe:
            names = self.recipe.var_names
            for key in given.keys() - names:
                site.at(key).fault(f"{self.recipe.name} has no such var; {suggest(key, names)}")
        return given

    def run(self, arguments: dict[str, Any], scope: Scope, context: Context) -> Any:
        return self.run_in_parts(arguments, scope, context, None)

    def run_in_parts(
        self, arguments: dict[str, Any], scope: Scope, context: Context, open_ledger: OpenLedger | None
    ) -> Any:
        recipe = self.recipe
        assert recipe
        values, faults = resolve_vars(recipe, arguments, context.settings.environment, context.redactor)
        if faults:
            raise ToolError(str(FileFaults(faults)))

        def relay(event: Event) -> None:
            if isinstance(event, StepEvent) and event.result:
                context.say("DEBUG", f"{recipe.name}: step {event.name} {event.result.status}")

        execution = execute(
            recipe,
            {"today_date": scope["today_date"]} | values,
            context,
            relay,
            open_ledger(values, context) if open_ledger else None,
        )
        context.deadline.check()
        made = execution.report
        report = made and report_data(made) | {"body": made.body, "footer": made.footer}
        if execution.errors:
            raise ToolError(f"{recipe.name}: {'; '.join(execution.errors)}", retryable=True, partial=report)
        return report or execution.outputs.get(recipe.result_key)


def _load(reference: str, site: Site) -> Recipe:
    file = site.origin.sources.locate(reference, site.origin.folder)
    callers = site.origin.callers
    if file.resolve() in callers:
        raise UsageError(f"a cycle: {' -> '.join(each.name for each in (*callers, file))}; remove one of these calls")
    if len(callers) >= DEPTH_LIMIT:
        raise UsageError(f"recipes are nested past the limit of {DEPTH_LIMIT}; merge some")
    site.origin.sources.loads += 1
    if site.origin.sources.loads > LOAD_LIMIT:
        raise UsageError(f"recipes name each other past the limit of {LOAD_LIMIT:,} times; merge some")
    recipe = load_recipe(file, site.origin.python_path, callers, site.origin.sources)
    site.document.faults += recipe.document.faults
    site.document.warnings += recipe.document.warnings
    return recipe
