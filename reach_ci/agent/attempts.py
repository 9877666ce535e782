"""The record of each attempt that one call took: its retries, its fallbacks, and refusals before anything ran."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from msgspec import structs

from reach_ci.agent.callee import CallFailed
from reach_ci.calls.context import Context
from reach_ci.calls.invoke import Callee
from reach_ci.core.errors import ToolError
from reach_ci.core.records import FailureKind
from reach_ci.llm.wire import Json
from reach_ci.redaction.redactor import Redactor


class ToolAttempt(NamedTuple):
    """All of it is redacted."""

    tool: str
    arguments: Json
    failure: FailureKind | None
    problem: str
    seconds: float


def shown_arguments(arguments: Any, redactor: Redactor) -> Json:
    shown: Json = redactor.data(arguments if isinstance(arguments, dict) else {"": arguments})
    return shown


class AttemptLog:
    def __init__(self, redactor: Redactor) -> None:
        self.made: list[ToolAttempt] = []
        self._redactor = redactor

    @contextmanager
    def noting_failure(self, tool: str, arguments: Any) -> Iterator[float]:
        started = time.monotonic()
        try:
            yield started
        except ToolError as error:
            self._add(tool, arguments, started, CallFailed.of(error).kind, str(error))
            raise

    def watching(self, callee: Callee) -> Callee:
        def attempt(arguments: Json, context: Context) -> Any:
            with self.noting_failure(callee.name, arguments) as started:
                output = callee.function(arguments, context)
            self._add(callee.name, arguments, started, None, "")
            return output

        return structs.replace(callee, function=attempt)

    def _add(self, tool: str, arguments: Any, started: float, failure: FailureKind | None, problem: str) -> None:
        masked, seconds = self._redactor.text, round(time.monotonic() - started, 4)
        self.made.append(
            ToolAttempt(masked(tool), shown_arguments(arguments, self._redactor), failure, masked(problem), seconds)
        )
