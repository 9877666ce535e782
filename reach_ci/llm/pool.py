"""A run's models: fallback from one to the next, and the count of tokens."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from reach_ci.config.models import HOW_TO_SET_A_MODEL, Endpoint
from reach_ci.core.deadline import POLL_SECONDS, Deadline
from reach_ci.core.errors import ToolError
from reach_ci.core.events import Say
from reach_ci.core.records import Usage
from reach_ci.redaction.redactor import Redactor

if TYPE_CHECKING:
    from reach_ci.llm.client import Model, OnText, OnUsage
    from reach_ci.llm.schemas import Shape
    from reach_ci.llm.transport import Transport
    from reach_ci.llm.wire import Prompt, Reply

T = TypeVar("T")


class ModelPool:
    def __init__(
        self,
        redactor: Redactor,
        say: Say,
        before_paying: Callable[[], None] | None = None,
        transport: "Transport | None" = None,
    ) -> None:
        """`before_paying` raises if an answer would be wasted."""
        self._before_paying = before_paying
        self._transport = transport
        self.usage = Usage()
        self.answered: set[str] = set()
        self._redactor = redactor
        self._say = say
        self._models: dict[Endpoint, Model] = {}
        self._lock = threading.Lock()
        self._nothing_to_prepare = threading.Event()
        self._nothing_to_prepare.set()

    @contextmanager
    def right_of_way(self) -> Iterator[None]:
        """Others `give_way` until a model is asked or this ends. Threads share one core, so they would delay it."""
        self._nothing_to_prepare.clear()
        try:
            yield
        finally:
            self._nothing_to_prepare.set()

    def give_way(self, deadline: Deadline) -> None:
        """For work that can as well be done while a model thinks."""
        while not self._nothing_to_prepare.wait(POLL_SECONDS):
            deadline.check()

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
        def question_to(model: "Model", has_others: bool) -> T:
            return model.ask(system, question, shape, deadline, has_fallback=has_fallback or has_others)

        return self._first_answer(endpoints, question_to, deadline)

    def complete(
        self,
        endpoints: Sequence[Endpoint],
        prompt: "Prompt",
        deadline: Deadline,
        *,
        has_fallback: bool,
        on_text: "OnText | None",
        on_usage: "OnUsage",
    ) -> "Reply":
        """One turn of a conversation, which the caller has redacted."""

        def turn_of(model: "Model", has_others: bool) -> "Reply":
            return model.complete(
                prompt, deadline, has_fallback=has_fallback or has_others, on_text=on_text, on_usage=on_usage
            )

        return self._first_answer(endpoints, turn_of, deadline)

    def _first_answer(self, endpoints: Sequence[Endpoint], ask: Callable[["Model", bool], T], deadline: Deadline) -> T:
        """An overflow goes straight to the caller, who can shorten the question."""
        from reach_ci.llm.failures import ContextOverflow

        if not endpoints:
            raise ToolError(f"no model is configured; {HOW_TO_SET_A_MODEL}")
        if self._before_paying:
            self._before_paying()
        first, *others = endpoints
        try:
            model = self._model(first)
            self._nothing_to_prepare.set()
            answer = ask(model, bool(others))
        except ToolError as error:
            deadline.check()
            if not others or (isinstance(error, ContextOverflow) and (others[0].window or 0) <= (first.window or 0)):
                raise
            self._say("WARNING", f"Falling back to {others[0].label}: {error}")
            try:
                return self._first_answer(others, ask, deadline)
            except ToolError as second:
                second.args = (f"{error}. The fallback failed too: {second}",)
                raise
        self.answered.add(first.label)
        return answer

    def _model(self, endpoint: Endpoint) -> "Model":
        from reach_ci.llm.client import Model

        with self._lock:
            if endpoint not in self._models:
                self._models[endpoint] = Model(endpoint, self._redactor, self._say, self._spend, self._transport)
            return self._models[endpoint]

    def _spend(self, usage: Usage) -> None:
        with self._lock:
            self.usage += usage
