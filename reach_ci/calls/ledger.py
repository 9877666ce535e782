"""How the engine learns what an earlier attempt at the run has done, and tells what this one does."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from reach_ci.calls.context import Context
from reach_ci.core.records import StepResult


class Ledger(Protocol):
    """Of one recipe. `finished` has, by index, the result and output of each step that an earlier attempt has done."""

    finished: dict[int, tuple[StepResult, Any]]

    def begin(self, index: int) -> None:
        """Called before a step does anything."""

    def record(self, index: int, result: StepResult, output: Any, *, is_finished: bool, next_up: int | None) -> None:
        """Called for every other step, before any that follows it starts. `next_up` is about to begin."""

    def inside(self, index: int) -> "StepLedger": ...


class StepLedger(Protocol):
    """Of the work inside one step. Any thread may use it."""

    def of_item(self, *key: object) -> "StepLedger":
        """The key holds no secret."""

    def recall(self, context: Context) -> tuple[StepResult, Any] | None:
        """An item's result and output, if it has finished. What it had staged is staged again."""

    def record(self, result: StepResult, output: Any, context: Context) -> None:
        """The item has finished."""

    def of_recipe(self, tool: str, values: Mapping[str, Any], context: Context) -> Ledger:
        """That of the sub-recipe which this tool of the step runs, with these vars."""


# `StepLedger.of_recipe`, for one tool.
OpenLedger = Callable[[Mapping[str, Any], Context], Ledger]
