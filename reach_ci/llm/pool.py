"""A run's models: fallback from one to the next, and the count of tokens."""

import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from reach_ci.config.models import HOW_TO_SET_A_MODEL, Endpoint
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ToolError
from reach_ci.core.events import Say
from reach_ci.core.records import Usage
from reach_ci.core.redaction import Redactor

if TYPE_CHECKING:
    from reach_ci.llm.client import Model
    from reach_ci.llm.schemas import Shape

T = TypeVar("T")


class ModelPool:
    def __init__(self, redactor: Redactor, say: Say, before_paying: Callable[[], None] | None = None) -> None:
        """`before_paying` raises if an answer would be wasted."""
        self._before_paying = before_paying
        self.usage = Usage()
        self.answered: set[str] = set()
        self._redactor = redactor
        self._say = say
        self._models: dict[Endpoint, Model] = {}
        self._lock = threading.Lock()

    def ask(
        self,
        endpoints: Sequence[Endpoint],
        system: str,
        question: str,
        shape: "Shape[T]",
        deadline: Deadline,
        *,
        has_fallback: bool = False,
    ) -> T:
        """The first model that answers. An overflow goes straight to the caller, who can shorten the question."""
        from reach_ci.llm.failures import ContextOverflow

        if not endpoints:
            raise ToolError(f"no model is configured; {HOW_TO_SET_A_MODEL}")
        if self._before_paying:
            self._before_paying()
        first, *others = endpoints
        try:
            answer = self._model(first).ask(
                system, question, shape, deadline, has_fallback=has_fallback or bool(others)
            )
        except ToolError as error:
            deadline.check()
            if not others or (isinstance(error, ContextOverflow) and (others[0].window or 0) <= (first.window or 0)):
                raise
            self._say("WARNING", f"Falling back to {others[0].label}: {error}")
            try:
                return self.ask(others, system, question, shape, deadline, has_fallback=has_fallback)
            except ToolError as second:
                second.args = (f"{error}. The fallback failed too: {second}",)
                raise
        self.answered.add(first.label)
        return answer

    def _model(self, endpoint: Endpoint) -> "Model":
        from reach_ci.llm.client import Model

        with self._lock:
            if endpoint not in self._models:
                self._models[endpoint] = Model(endpoint, self._redactor, self._say, self._spend)
            return self._models[endpoint]

    def _spend(self, usage: Usage) -> None:
        with self._lock:
            self.usage += usage
