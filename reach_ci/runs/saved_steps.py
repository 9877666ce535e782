"""What is kept of a recipe's finished steps, and which of them a resumed run can rely on."""

from collections.abc import Mapping
from contextlib import suppress
from graphlib import TopologicalSorter
from typing import Any, NamedTuple

from msgspec import structs

from reach_ci.calls.context import Context
from reach_ci.core.errors import ReachError
from reach_ci.core.records import StepResult
from reach_ci.core.values import MISSING
from reach_ci.engine.recipe.plan import PlannedStep, Recipe
from reach_ci.redaction.secret_names import is_secret_name
from reach_ci.runs.saved_texts import OutputUse, Place, SavedTexts, restored

# How some work ended, and what was saved of it.
Row = tuple[StepResult, str | None]


class Restored(NamedTuple):
    """Steps by index. Those `to_repeat` did finish, and run again only for their output.

    Those `upset` read an output that will change, so nothing that was done inside them counts.
    """

    finished: dict[int, tuple[StepResult, Any]]
    to_repeat: set[int]
    upset: set[int]


class SavedSteps:
    """For a sub-recipe, `result_use` is what its caller makes of its result."""

    def __init__(
        self, recipe: Recipe, context: Context, texts: SavedTexts, result_use: OutputUse | None = None
    ) -> None:
        self.recipe = recipe
        self._context = context
        self._texts = texts
        self._result_use = result_use
        self._future_secrets = future_secrets(recipe)
        self._read = {found.name for step in recipe.steps for found in step.references}
        self._read.update(*(each.names for each in (recipe.report.templates.values() if recipe.report else ())))

    def use_of(self, index: int) -> OutputUse:
        step = self.recipe.steps[index]
        is_last = step is self.recipe.steps[-1]
        if step.output_key in self._future_secrets:
            return OutputUse.SECRET
        if step.output_key in self._read:
            # The result may be made of it.
            return OutputUse.SECRET if self._result_use is OutputUse.SECRET else OutputUse.READ
        if self._result_use:
            return self._result_use if is_last and not self.recipe.report else OutputUse.NONE
        return OutputUse.SHOWN if step.output_key or is_last else OutputUse.NONE

    def save(self, place: Place, index: int, result: StepResult, output: Any) -> str | None:
        """The text to store, or None if the step could not be restored from it."""
        step, context = self.recipe.steps[index], self._context
        if context.checkpoints.staged:
            context = structs.replace(context, checkpoints=context.checkpoints.under(step.name))
        return self._texts.make(place, result, output, self.use_of(index), step.output_key, context)

    def restore(self, rows: Mapping[int, Row], values: Mapping[str, Any], *, state_moved: bool) -> Restored:
        """`rows` go by index. If the job's `state_moved` since, what a step made of the old state no longer holds."""
        steps = self.recipe.steps
        found = Restored({}, set(), set())
        scope = dict(values)
        changed: set[str] = set()
        for index in TopologicalSorter({index: step.after for index, step in enumerate(steps)}).static_order():
            step = steps[index]
            result, text = rows.get(index, (None, None))
            if any(each.name in changed for each in step.references):
                found.upset.add(index)
            is_stale = (state_moved and step.traits.remembers) or index in found.upset
            if result and text is not None and not is_stale:
                _, output = found.finished[index] = restored(result, text, self._context)
                self._learn_secrets(step, scope)
                scope |= {step.output_key: output} if output is not MISSING else {}
            elif result and result.status in ("ok", "recovered") and not (is_stale or step.traits.reads_afresh):
                found.to_repeat.add(index)
            else:
                changed.add(step.output_key)
        return found

    def _learn_secrets(self, step: PlannedStep, scope: Mapping[str, Any]) -> None:
        """Running the step would have told the redactor of these, and a later step may print them."""
        self._context.redactor.add([scope[name] for name in _secrets_of(step) if isinstance(scope.get(name), str)])
        with suppress(ReachError):
            self._context.redactor.add_named(step.input.render(scope))


def future_secrets(recipe: Recipe) -> set[str]:
    """Vars and outputs that the redactor learns of only when the step that uses them starts, which may be never."""
    return {name for step in recipe.steps for name in _secrets_of(step)}


def _secrets_of(step: PlannedStep) -> list[str]:
    """The names that it reads under a key such as `password`, or hands to a sub-recipe's secret var."""
    theirs: set[object] = set()
    for called in step.sub_recipes:
        theirs |= future_secrets(called) | {name for name, declaration in called.vars.items() if declaration.secret}
    # A path's second key may be a tool's name, which says nothing.
    return [
        found.name
        for found in step.references
        if any(key in theirs or is_secret_name(str(key)) for key in found.path[2:])
    ]
