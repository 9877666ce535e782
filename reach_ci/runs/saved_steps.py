"""What is kept of finished steps, and which of them a resumed run can rely on."""

import json
from collections.abc import Mapping
from contextlib import suppress
from graphlib import TopologicalSorter
from typing import Any, NamedTuple

from msgspec import structs

from reach_ci.calls.context import Context
from reach_ci.core.errors import ReachError
from reach_ci.core.records import StepResult, Usage
from reach_ci.core.values import MISSING
from reach_ci.engine.recipe.plan import PlannedStep, Recipe
from reach_ci.redaction.redactor import Redactor
from reach_ci.redaction.secret_names import is_secret_name
from reach_ci.runs.saved_output import CannotSave, pack, unpack

RUN_LIMIT = 64 * 1024 * 1024


class Restored(NamedTuple):
    """Steps by index. Those `to_repeat` did finish, and run again only for their output."""

    finished: dict[int, tuple[StepResult, Any]]
    to_repeat: set[int]
    usage: Usage


class SavedSteps:
    def __init__(self, recipe: Recipe, context: Context) -> None:
        self._recipe = recipe
        self._context = context
        self._texts: dict[int, str] = {}
        self._size = 0
        self._future_secrets = future_secrets(recipe)

    def save(self, index: int, result: StepResult, output: Any) -> str | None:
        """The text to store, or None if the step could not be restored from it."""
        step, context = self._recipe.steps[index], self._context
        saved: dict[str, Any] = {}
        if output is not MISSING and (step.output_key or step is self._recipe.steps[-1]):
            try:
                named = {step.output_key: pack(output)}
            except CannotSave:
                return None
            if step.output_key in self._future_secrets or context.redactor.data(named) != named:
                return None
            saved["output"] = named[step.output_key]
        if staged := context.checkpoints.staged and context.checkpoints.under(step.name).staged_here():
            saved["staged"] = staged
        if result.detail:
            saved["detail"] = result.detail
        if context.models.usage.calls:
            saved["usage"] = structs.astuple(context.models.usage)
        if not saved:
            return "{}"
        text = json.dumps(saved, separators=(",", ":"))
        if self._size + len(text) > RUN_LIMIT or context.redactor.knows_part_of(text):
            return None
        self._size += len(text)
        self._texts[index] = text
        return text

    def spoilt(self, redactor: Redactor) -> list[int]:
        """The steps whose stored text has turned out to hold a secret."""
        if not redactor.knows_part_of("\n".join(self._texts.values())):
            return []
        return [index for index, text in self._texts.items() if redactor.knows_part_of(text)]

    def forget(self, index: int) -> None:
        self._size -= len(self._texts.pop(index))

    def restore(
        self, rows: Mapping[int, tuple[StepResult, str | None]], values: Mapping[str, Any], *, state_moved: bool
    ) -> Restored:
        """`rows` go by number. If the job's `state_moved` since, what a step made of the old state no longer holds."""
        steps = self._recipe.steps
        finished: dict[int, tuple[StepResult, Any]] = {}
        to_repeat: set[int] = set()
        usages = [Usage()]
        scope = dict(values)
        changed: set[str] = set()
        for index in TopologicalSorter({index: step.after for index, step in enumerate(steps)}).static_order():
            step = steps[index]
            result, text = rows.get(index + 1, (None, None))
            is_stale = (state_moved and step.traits.remembers) or any(
                found.name in changed for found in step.references
            )
            if result and text is not None and not is_stale:
                saved = json.loads(text)
                output = unpack(saved["output"]) if "output" in saved else MISSING
                finished[index] = structs.replace(result, detail=saved.get("detail", "")), output
                self._context.checkpoints.staged.update(saved.get("staged", {}))
                usages.append(Usage(*saved.get("usage", ())))
                self._texts[index] = text
                self._size += len(text)
                self._learn_secrets(step, scope)
                scope |= {step.output_key: output} if output is not MISSING else {}
            elif result and result.status in ("ok", "recovered") and not (is_stale or step.traits.reads_afresh):
                to_repeat.add(index)
            else:
                changed.add(step.output_key)
        return Restored(finished, to_repeat, max(usages, key=lambda usage: usage.calls))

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
