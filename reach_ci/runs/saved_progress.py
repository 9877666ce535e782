"""Keep a run's plan and finished steps in the store, free of secrets, so that it can be resumed."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from msgspec import structs

from reach_ci.core.records import StepResult, Usage
from reach_ci.core.stored_json import to_json
from reach_ci.core.text import count
from reach_ci.redaction.redactor import Redactor
from reach_ci.runs.prepare import Prepared
from reach_ci.runs.resume_plan import Plan
from reach_ci.runs.saved_parts import InsideStep, Part, SavedParts, Write
from reach_ci.runs.saved_steps import SavedSteps
from reach_ci.runs.saved_texts import SavedTexts
from reach_ci.store import history, step_parts
from reach_ci.store.database import Store
from reach_ci.store.errors import StoreError


class SavedProgress:
    """The engine's ledger. `write` does work on the store in one transaction. `spent` is earlier attempts' usage."""

    def __init__(self, run_id: str, plan: Plan, prepared: Prepared, write: Write) -> None:
        self.finished: dict[int, tuple[StepResult, Any]] = {}
        self.plan = plan
        self.spent = Usage()
        self._run_id = run_id
        self._prepared = prepared
        self._write = write
        self._texts = SavedTexts()
        self._steps = SavedSteps(prepared.recipe, prepared.context, self._texts)
        self._to_repeat: set[int] = set()
        self._begun: int | None = None
        self._is_behind = False
        self._lock = threading.RLock()
        self._parts = SavedParts(run_id, self._texts, write, self._lock)
        self._parts_by_index: dict[int, Part] = {}

    def restore(self, store: Store, basis: str) -> Callable[[Store], None]:
        """Fill `finished`. Gives the work that drops from a store what no longer counts."""
        state_moved = basis != self.plan.basis
        rows = {number - 1: row for number, row in history.steps(store, self._run_id).items()}
        self.finished, self._to_repeat, upset = self._steps.restore(
            rows, self._prepared.values, state_moved=state_moved
        )
        for index in self.finished:
            self._texts.hold(index, rows[index][1] or "")
        outdated_parts = self._parts.restore(store, state_moved=state_moved)
        self.spent = self._texts.most_spent()
        total = count(len(self._prepared.recipe.steps), "step")
        self._prepared.context.say("INFO", f"Resuming run {self._run_id}: {len(self.finished)} of {total} done")

        def drop_outdated(store: Store) -> None:
            history.drop_steps_in_flight(store, self._run_id)
            for index in rows.keys() - self.finished - self._to_repeat:
                history.drop_step(store, self._run_id, index + 1)
            for index in upset:
                self._parts.empty(store, self._part_of(index))
            for path in outdated_parts:
                step_parts.drop(store, self._run_id, path)

        return drop_outdated

    def _part_of(self, index: int) -> Part:
        if index not in self._parts_by_index:
            self._parts_by_index[index] = self._parts.root.under(self._prepared.recipe.steps[index], index)
        return self._parts_by_index[index]

    def inside(self, index: int) -> InsideStep:
        step = self._prepared.recipe.steps[index]
        return InsideStep(self._parts, self._part_of(index), step, self._steps.use_of(index))

    def amend(self, **changes: Any) -> str:
        """The plan to store."""
        with self._lock:
            self.plan = structs.replace(self.plan, **changes)
            return to_json(self.plan)

    def begin(self, index: int) -> None:
        if index != self._begun:
            self._write(lambda store: self._begin_in(store, index))

    def _begin_in(self, store: Store, index: int) -> None:
        history.begin_step(store, self._run_id, index + 1, self._prepared.recipe.steps[index].name)

    def record(self, index: int, result: StepResult, output: Any, *, is_finished: bool, next_up: int | None) -> None:
        if index in self._to_repeat and not is_finished:
            return  # Its row says that it finished once, which keeps the steps that used it from running again.

        def work(store: Store) -> None:
            history.add_step(store, self._run_id, index + 1, result, saved)
            if saved is not None:
                self._parts.empty(store, self._part_of(index))
            if next_up is not None:  # A transaction costs more than its statements.
                self._begin_in(store, next_up)

        with self._lock:
            saved = self._steps.save(index, index, result, output) if is_finished else None
            self._write(work)
            self._begun = next_up

    def erase_secrets(self, store: Store, new: Redactor | None = None) -> None:
        """`new` knows only the secrets that were just learnt. After an erasure that failed, all are looked for."""
        with self._lock, suppress(StoreError):
            redactor = new if new and not self._is_behind else self._prepared.context.redactor
            self._is_behind = True
            spoilt = self._texts.spoilt(redactor)
            plan = self.plan.without_secrets(redactor)
            if spoilt or plan != self.plan:
                for place in spoilt:
                    if isinstance(place, int):
                        history.erase_saved(store, self._run_id, place + 1)
                    else:
                        step_parts.erase_saved(store, self._run_id, place)
                    self._texts.forget(place)
                history.save_plan(store, self._run_id, to_json(plan))
                self.plan = plan
                store.forget_erased()
            self._is_behind = False
