"""Keep each finished item of a `for_each` and each finished step of a sub-recipe, until their whole step is kept."""

import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from reach_ci.calls.context import Context
from reach_ci.core.records import StepResult, fingerprint
from reach_ci.core.values import MISSING
from reach_ci.engine.recipe.plan import PlannedStep
from reach_ci.runs.saved_steps import Row, SavedSteps
from reach_ci.runs.saved_texts import OutputUse, SavedTexts, restored
from reach_ci.store import step_parts
from reach_ci.store.database import Store

Write = Callable[[Callable[[Store], None]], None]

_SEGMENT = len(fingerprint())
# A path says whether its part keeps state, so that it can be dropped before its recipe is looked at.
_REMEMBERS, _DOES_NOT = "1", "0"


class Part:
    """A place in the tree of the run's work. `row` is what an earlier attempt left there."""

    def __init__(self, path: str = "") -> None:
        self.path = path
        self.row: Row | None = None
        self.children: dict[str, Part] = {}

    def child(self, segment: str) -> "Part":
        return self.children.setdefault(segment, Part(self.path + segment))

    def under(self, step: PlannedStep, *key: object) -> "Part":
        return self.child(fingerprint(*key)[:-1] + (_REMEMBERS if step.traits.remembers else _DOES_NOT))

    def all_inside(self) -> Iterator["Part"]:
        for child in list(self.children.values()):
            yield child
            yield from child.all_inside()


class SavedParts:
    """`lock` is held from looking for secrets in a text until it is written."""

    def __init__(self, run_id: str, texts: SavedTexts, write: Write, lock: threading.RLock) -> None:
        self.root = Part()
        self.run_id = run_id
        self.texts = texts
        self.write = write
        self.lock = lock

    def restore(self, store: Store, *, state_moved: bool) -> list[str]:
        """Gives the paths of those that no longer count."""
        outdated = []
        for path, (result, text) in step_parts.of_run(store, self.run_id).items():
            if state_moved and path.endswith(_REMEMBERS):
                outdated.append(path)
                continue
            part = self.root
            for start in range(0, len(path), _SEGMENT):
                part = part.child(path[start : start + _SEGMENT])
            part.row = result, text
            self.texts.hold(path, text or "")
        return outdated

    def empty(self, store: Store, part: Part) -> None:
        if part.children:
            step_parts.drop_inside(store, self.run_id, part.path)
            self.forget_inside(part)

    def forget_inside(self, part: Part) -> None:
        for each in part.all_inside():
            self.texts.forget(each.path)
        part.children = {}

    def put(self, part: Part, result: StepResult, text: str | None) -> None:
        def work(store: Store) -> None:
            step_parts.put(store, self.run_id, part.path, result, text)
            if text is not None:
                self.empty(store, part)

        self.write(work)


class InsideStep(NamedTuple):
    """The engine's `StepLedger`."""

    parts: SavedParts
    part: Part
    step: PlannedStep
    use: OutputUse

    def of_item(self, *key: object) -> "InsideStep":
        return self._replace(part=self.part.under(self.step, *key))

    def recall(self, context: Context) -> tuple[StepResult, Any] | None:
        result, text = self.part.row or (None, None)
        if not result or text is None:
            return None
        result, output = restored(result, text, context)
        return result, None if output is MISSING else output

    def record(self, result: StepResult, output: Any, context: Context) -> None:
        with self.parts.lock:
            text = self.parts.texts.make(self.part.path, result, output, self.use, self.step.output_key, context)
            self.parts.put(self.part, result, text)

    def of_recipe(self, tool: str, values: Mapping[str, Any], context: Context) -> "SubRecipeLedger":
        recipe = next(call.action.recipe for call in self.step.calls if call.tool == tool)
        assert recipe
        use = OutputUse.READ if self.step.filters and self.use is not OutputUse.SECRET else self.use
        steps = SavedSteps(recipe, context, self.parts.texts, use)
        return SubRecipeLedger(self.parts, self.part.under(self.step, tool), steps, values)


class SubRecipeLedger:
    def __init__(self, parts: SavedParts, whole: Part, steps: SavedSteps, values: Mapping[str, Any]) -> None:
        self._parts = parts
        self._steps = steps
        self._places = [whole.under(step, index) for index, step in enumerate(steps.recipe.steps)]
        rows = {index: part.row for index, part in enumerate(self._places) if part.row}
        self.finished, self._to_repeat, upset = steps.restore(rows, values, state_moved=False)
        with parts.lock:
            for part in (self._places[index] for index in upset):
                if part.row or part.children:
                    self._drop(part)

    def _drop(self, part: Part) -> None:
        def work(store: Store) -> None:
            step_parts.drop(store, self._parts.run_id, part.path)
            self._parts.empty(store, part)

        self._parts.write(work)
        self._parts.forget_inside(part)
        part.row = None

    def begin(self, index: int) -> None:
        """The calling step is the one in flight."""

    def record(self, index: int, result: StepResult, output: Any, *, is_finished: bool, next_up: int | None) -> None:
        part = self._places[index]
        if is_finished or index not in self._to_repeat:
            with self._parts.lock:
                text = self._steps.save(part.path, index, result, output) if is_finished else None
                self._parts.put(part, result, text)

    def inside(self, index: int) -> InsideStep:
        return InsideStep(self._parts, self._places[index], self._steps.recipe.steps[index], self._steps.use_of(index))
