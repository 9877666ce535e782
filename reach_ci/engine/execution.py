"""Walk a recipe's graph, running each step once those that it waits for are done."""

import threading
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from graphlib import TopologicalSorter
from queue import Empty, SimpleQueue
from typing import Any

from msgspec import Struct, structs

from reach_ci.alerts.headings import without_all_clear
from reach_ci.calls.context import Context
from reach_ci.calls.ledger import Ledger
from reach_ci.core.errors import ReachError, ToolError
from reach_ci.core.events import Listener, StepEvent
from reach_ci.core.records import Report, StepResult
from reach_ci.core.values import MISSING
from reach_ci.engine.recipe.plan import Recipe
from reach_ci.engine.recipe.variables import predefined
from reach_ci.engine.report import render_report
from reach_ci.engine.step import run_step

_WIND_DOWN_SECONDS = 3


class Execution(Struct, frozen=True):
    """`outputs` and `report` are not redacted yet: a calling recipe needs the real values."""

    steps: list[StepResult]
    outputs: dict[str, Any]
    report: Report | None
    worth_sending: bool
    errors: list[str]


def execute(
    recipe: Recipe, values: Mapping[str, Any], context: Context, listener: Listener, ledger: Ledger | None = None
) -> Execution:
    walk = _Walk(recipe, predefined(bool(context.settings.llm.model)) | dict(values), context, listener, ledger)
    steps = walk.run()
    errors = [f"step {step.name} failed: {step.detail}" for step in steps if step.status == "failed"]
    if walk.blocked and not errors:
        errors.append(f"stopped by {context.deadline.cancelled_by}")
    report, worth_sending = None, True
    is_made_anyway = recipe.reports_despite_failure and not context.deadline.cancelled_by
    if recipe.report and (is_made_anyway or not walk.blocked):
        try:
            report, worth_sending = render_report(recipe, walk.scope)
        except ToolError as error:
            errors.append(context.redactor.text(f"the report failed: {error}"))
    if report and errors:
        report = without_all_clear(report, "the check failed")
    return Execution(steps, walk.outputs, report, worth_sending, errors)


class _Walk:
    def __init__(
        self, recipe: Recipe, scope: dict[str, Any], context: Context, listener: Listener, ledger: Ledger | None
    ) -> None:
        self.scope = scope
        self.outputs: dict[str, Any] = {}
        # For each step that left its followers without input: the name of the step at fault.
        self.blocked: dict[int, str] = {}
        self._recipe = recipe
        self._context = context
        self._listener = listener
        self._ledger = ledger
        self._earlier = ledger.finished if ledger else {}
        self._results: dict[int, StepResult] = {}
        self._order = TopologicalSorter({index: step.after for index, step in enumerate(recipe.steps)})
        self._finished: SimpleQueue[tuple[int, StepResult, Any]] = SimpleQueue()
        self._ready: deque[int] = deque()
        self._running = 0

    def run(self) -> list[StepResult]:
        self._order.prepare()
        ready = self._ready
        ready += sorted(self._order.get_ready())
        try:
            while self._order.is_active():
                while ready and self._running < self._recipe.concurrency:
                    self._start(ready.popleft(), alone=not ready and not self._running)
                self._finish(*self._finished.get())
        except KeyboardInterrupt:
            raise
        except BaseException:
            self._wind_down()
            raise
        return [self._results[index] for index in range(len(self._recipe.steps))]

    def _wind_down(self) -> None:
        """Whoever resumes a run that was abandoned must find its other steps ended, and the finished ones recorded."""
        if not self._context.deadline.cancelled_by:
            return
        with suppress(Empty, ReachError):
            while self._running:
                index, result, output = self._finished.get(timeout=_WIND_DOWN_SECONDS)
                self._running -= 1
                if self._ledger and result.status in ("ok", "recovered") and index not in self._earlier:
                    self._ledger.record(index, result, output, is_finished=True, next_up=None)

    def _start(self, index: int, *, alone: bool) -> None:
        step = self._recipe.steps[index]
        self._running += 1
        if index in self._earlier:
            self._finished.put((index, *self._earlier[index]))
            return
        culprit = next((self.blocked[earlier] for earlier in step.after if earlier in self.blocked), None)
        stopped_by = self._context.deadline.cancelled_by
        if culprit or stopped_by:
            self.blocked[index] = culprit or step.name
            why = f"stopped by {stopped_by}" if stopped_by else f"{culprit} failed"
            self._finished.put((index, StepResult(step.name, "skipped", detail=why), MISSING))
            return
        if self._ledger:
            self._ledger.begin(index)
        self._announce(index, None)
        if alone:
            self._work(index)
        else:
            threading.Thread(target=self._work, args=(index,), daemon=True).start()

    def _work(self, index: int) -> None:
        inside = self._ledger.inside(index) if self._ledger else None
        step, outer = self._recipe.steps[index], self._context
        is_passed_on = bool(outer.step) and outer.needs_output and step is self._recipe.steps[-1]
        needs_output = bool(step.output_key or step.filters) or is_passed_on
        context = structs.replace(outer, step=outer.step or step.name, needs_output=needs_output)
        step = step.with_timeout(outer.step_timeout) if outer.step_timeout else step
        self._finished.put((index, *run_step(step, self.scope, context, inside)))

    def _finish(self, index: int, result: StepResult, output: Any) -> None:
        step = self._recipe.steps[index]
        self._running -= 1
        self._results[index] = result
        if output is MISSING:
            if result.status == "failed":
                self.blocked[index] = step.name
        elif step.output_key:
            self.scope[step.output_key] = self.outputs[step.output_key] = output
        elif step is self._recipe.steps[-1]:
            self.outputs.setdefault(step.name, output)
        self._order.done(index)
        self._ready += sorted(self._order.get_ready())
        if self._ledger and index not in self._earlier:
            is_finished = result.status != "failed" and index not in self.blocked
            self._ledger.record(index, result, output, is_finished=is_finished, next_up=self._next_up())
        self._announce(index, result)

    def _next_up(self) -> int | None:
        """The step that starts now, where nothing could have it skipped."""
        return self._ready[0] if self._ready and not (self.blocked or self._context.deadline.cancelled_by) else None

    def _announce(self, index: int, result: StepResult | None) -> None:
        step = self._recipe.steps[index]
        self._listener(StepEvent(index + 1, len(self._recipe.steps), step.name, step.calls[0].tool, result))
