"""What `--log-level DEBUG` tells of a step. Scripts read these lines, so their words are fixed."""

from typing import Any

from msgspec import Struct

from reach_ci.calls.context import Context
from reach_ci.core.records import StepResult
from reach_ci.core.text import clip
from reach_ci.core.values import MISSING, to_json, to_text
from reach_ci.engine.recipe.plan import Call, PlannedStep

_LONGEST_VALUE = 2000


class StepLog:
    """A step has one first line and one last, however many items and attempts it has."""

    def __init__(self, step: PlannedStep, context: Context) -> None:
        self._step = step
        self._context = context
        self._has_begun = False

    def executing(self, given: dict[str, Any]) -> None:
        if not self._has_begun:
            self._has_begun = True
            self._tell(f"Executing step {self._step.name} with input ", given)

    def calling(self, call: Call, arguments: dict[str, Any]) -> None:
        self._tell(f"Calling {call.label} with kwargs=", arguments)

    def returned(self, output: Any) -> None:
        self._tell("Tool returned ", output)

    def completed(self, result: StepResult, output: Any) -> None:
        if not (self._has_begun and self._context.debug):
            return
        if output is not MISSING and self._step.output_key:
            self._context.say("DEBUG", f"Step {result.name} output stored as {self._step.output_key}")
        how = "" if result.status == "ok" else f" ({result.status})"
        self._context.say("DEBUG", f"Step {result.name} completed in {result.seconds:.1f}s{how}")

    def _tell(self, words: str, value: Any) -> None:
        if self._context.debug:
            masked = self._context.redactor.data(_without_records(value))
            # Text is quoted too, so that no value can pass for a line of the log.
            text = to_json(masked).decode() if masked is None or isinstance(masked, str) else to_text(masked)
            self._context.say("DEBUG", words + clip(text, _LONGEST_VALUE).replace("\n", " "))


def _without_records(value: Any) -> Any:
    """A packaged tool's record may hold a diff line by line, in which the redactor could not see a private key."""
    if isinstance(value, dict):
        return {key: _without_records(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_without_records(item) for item in value]
    return f"<{type(value).__name__}>" if isinstance(value, Struct) else value
