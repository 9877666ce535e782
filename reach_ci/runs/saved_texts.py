"""The text that is stored of a finished step or item, free of secrets."""

import json
from enum import Enum, auto
from typing import Any

from msgspec import structs

from reach_ci.calls.context import Context
from reach_ci.core.records import StepResult, Usage
from reach_ci.core.values import MISSING
from reach_ci.redaction.redactor import Redactor
from reach_ci.runs.saved_output import CannotSave, pack, unpack

RUN_LIMIT = 64 * 1024 * 1024

# The index of one of the run's own steps, or the path of a part.
Place = int | str


class OutputUse(Enum):
    """What becomes of an output. One that is only shown is masked then, so a masked copy will do."""

    NONE = auto()
    SHOWN = auto()
    READ = auto()
    SECRET = auto()


class SavedTexts:
    """Those of one run. They are held on to, since a later step may show that one has a secret in it."""

    def __init__(self) -> None:
        self._texts: dict[Place, str] = {}
        self._size = 0

    def make(
        self, place: Place, result: StepResult, output: Any, use: OutputUse, name: str, context: Context
    ) -> str | None:
        """None if the work could not be restored from it. `name` is the output's, and `context` that of the work."""
        self.forget(place)
        saved: dict[str, Any] = {}
        if output is not MISSING and use is not OutputUse.NONE:
            try:
                named = {name: pack(output)}
            except CannotSave:
                return None
            masked = context.redactor.data(named)
            if use is OutputUse.SECRET or (use is OutputUse.READ and masked != named):
                return None
            [saved["output"]] = masked.values()  # The store knows such a text by its first key.
        if staged := context.checkpoints.staged and context.checkpoints.staged_here():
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
        self.hold(place, text)
        return text

    def hold(self, place: Place, text: str) -> None:
        self.forget(place)
        self._texts[place] = text
        self._size += len(text)

    def forget(self, place: Place) -> None:
        self._size -= len(self._texts.pop(place, ""))

    def spoilt(self, redactor: Redactor) -> list[Place]:
        """Those that have turned out to hold a secret."""
        if not redactor.knows_part_of("\n".join(self._texts.values())):
            return []
        return [place for place, text in self._texts.items() if redactor.knows_part_of(text)]

    def most_spent(self) -> Usage:
        """Each has the usage of its whole attempt up to then."""
        usages = (Usage(*json.loads(text).get("usage", ())) for text in self._texts.values() if '"usage"' in text)
        return max(usages, key=lambda usage: usage.calls, default=Usage())


def restored(result: StepResult, text: str, context: Context) -> tuple[StepResult, Any]:
    """The result and the output. What the work had staged is staged again."""
    saved = json.loads(text)
    context.checkpoints.staged.update(saved.get("staged", {}))
    output = unpack(saved["output"]) if "output" in saved else MISSING
    return structs.replace(result, detail=saved.get("detail", "")), output
