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
from reach_ci.runs.saved_steps import SavedSteps
from reach_ci.store import history
from reach_ci.store.database import Store
from reach_ci.store.errors import StoreError

Write = Callable[[Callable[[Store], None]], None]


class SavedProgress:
    """The engine's ledger. `write` does work on the store in one transaction. `spent` is earlier attempts' usage."""

    def __init__(self, run_id: str, plan: Plan, prepared: Prepared, write: Write) -> None:
        self.finished: dict[int, tuple[StepResult, Any]] = {}
        self.plan = plan
        self.spent = Usage()
        self._run_id = run_id
        self._prepared = prepared
        self._write = write
        self._steps = SavedSteps(prepared.recipe, prepared.context)
        self._to_repeat: set[int] = set()
        self._is_behind = False
        self._lock = threading.RLock()

    def restore(self, store: Store, basis: str) -> list[int]:
        """Fill `finished`, and return the numbers of the stored steps that no longer count."""
        rows = history.steps(store, self._run_id)
        restored = self._steps.restore(rows, self._prepared.values, state_moved=basis != self.plan.basis)
        self.finished, self._to_repeat, self.spent = restored
        total = count(len(self._prepared.recipe.steps), "step")
        self._prepared.context.say("INFO", f"Resuming run {self._run_id}: {len(self.finished)} of {total} done")
        return [number for number in rows if number - 1 not in self.finished and number - 1 not in self._to_repeat]

    def amend(self, **changes: Any) -> str:
        """The plan to store."""
        with self._lock:
            self.plan = structs.replace(self.plan, **changes)
            return to_json(self.plan)

    def record(self, index: int, result: StepResult, output: Any, *, is_finished: bool) -> None:
        if index in self._to_repeat and not is_finished:
            return  # Its row says that it finished once, which keeps the steps that used it from running again.
        with self._lock:
            saved = self._steps.save(index, result, output) if is_finished else None
            self._write(lambda store: history.add_step(store, self._run_id, index + 1, result, saved))

    def erase_secrets(self, store: Store, new: Redactor | None = None) -> None:
        """`new` knows only the secrets that were just learnt. After an erasure that failed, all are looked for."""
        with self._lock, suppress(StoreError):
            redactor = new if new and not self._is_behind else self._prepared.context.redactor
            self._is_behind = True
            spoilt = self._steps.spoilt(redactor)
            plan = self.plan.without_secrets(redactor)
            if spoilt or plan != self.plan:
                for index in spoilt:
                    history.erase_saved(store, self._run_id, index + 1)
                    self._steps.forget(index)
                history.save_plan(store, self._run_id, to_json(plan))
                self.plan = plan
                store.forget_erased()
            self._is_behind = False
