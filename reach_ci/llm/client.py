"""Ask a model. Every request is redacted, and every answer is whole and valid, or else an error."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from reach_ci.config.models import Endpoint
from reach_ci.core import http
from reach_ci.core.credentials import MASK
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import TimedOut, ToolError
from reach_ci.core.events import Say
from reach_ci.core.records import Usage
from reach_ci.core.redaction import MASK_NOTE, Redactor
from reach_ci.core.retry import OUTAGE_PATIENCE, retry
from reach_ci.core.text import clip
from reach_ci.llm import failures
from reach_ci.llm.schemas import Shape, parse_answer
from reach_ci.llm.wire import Prompt, Reply, wire_format

T = TypeVar("T")

_RETRIES = 8


class Model:
    """One endpoint. Safe across threads, which share what it learns: a refused key is tried only once."""

    def __init__(self, endpoint: Endpoint, redactor: Redactor, say: Say, spend: Callable[[Usage], None]) -> None:
        self.endpoint = endpoint
        self._wire = wire_format(endpoint)
        self._modes = self._wire.output_modes(endpoint)
        self._redactor = redactor
        self._say = say
        self._spend = spend
        self._lock = threading.Lock()
        self._unusable = f"{endpoint.label} has no API key. {endpoint.key_hint}" if endpoint.lacks_key else ""

    def ask(self, system: str, question: str, shape: Shape[T], deadline: Deadline, *, has_fallback: bool) -> T:
        system, question = self._redactor.text(system), self._redactor.text(question)
        notes = [system, MASK_NOTE if MASK in system or MASK in question else "", shape.description]
        prompt = Prompt("\n\n".join(filter(None, notes)), (question,), shape.schema)
        text = self._complete(prompt, deadline, has_fallback)
        try:
            return parse_answer(text, shape)
        except ValueError as problem:
            complaint = f"That answer cannot be used: {problem}. Answer again with only the JSON that was asked for."
        turns = (question, self._redactor.text(text), self._redactor.text(complaint))
        try:
            return parse_answer(
                self._complete(Prompt(prompt.system, turns, prompt.schema), deadline, has_fallback), shape
            )
        except ValueError as problem:
            raise ToolError(
                f"{self.endpoint.label} twice gave an answer in the wrong form: {problem}. "
                "Use a model that supports structured output"
            ) from None

    def _complete(self, prompt: Prompt, deadline: Deadline, has_fallback: bool) -> str:
        def announce(error: ToolError, pause: float) -> None:
            self._say("WARNING", f"Asking again in {pause:g} s: {error}")

        reply = retry(
            lambda: self._exchange(prompt, deadline),
            deadline,
            retries=_RETRIES,
            patience=OUTAGE_PATIENCE,
            has_fallback=has_fallback,
            on_retry=announce,
        )
        label = self.endpoint.label
        if reply.stop == "overflow":
            raise failures.overflow(self.endpoint)
        if reply.stop == "cut":
            raise ToolError(f"the answer of {label} was cut off before its end. Raise llm.max_tokens")
        if reply.stop == "refused":
            words = f" ({clip(self._redactor.text(reply.text), 200)})" if reply.text else ""
            raise ToolError(f"{label} refused to answer{words}. Use another model, or set llm.fallback")
        if not reply.text.strip():
            raise ToolError(f"{label} gave an empty answer. Try again, raise llm.max_tokens or use another model")
        return reply.text

    def _exchange(self, prompt: Prompt, deadline: Deadline) -> Reply:
        while True:
            if self._unusable:
                raise failures.ModelUnusable(self._unusable)
            mode = self._modes[0]
            try:
                return self._read(prompt, self._send(self._wire.request(self.endpoint, prompt, mode), deadline))
            except failures.ModelUnusable as error:
                self._unusable = str(error)
                raise
            except failures.OutputModeRefused:
                if mode == "text" or prompt.schema is None:
                    raise
                with self._lock:
                    self._modes = [other for other in self._modes if other != mode]

    def _send(self, request: tuple[str, dict[str, str], dict[str, Any]], deadline: Deadline) -> http.Answer:
        url, headers, body = request
        limit = deadline.within(self.endpoint.timeout)
        try:
            return http.send("POST", url, limit, headers=headers, json=body, allow_redirects=False)
        except TimedOut as error:
            deadline.check()
            raise ToolError(f"{self.endpoint.label} {error}. Raise llm.timeout, or use a faster model") from None

    def _read(self, prompt: Prompt, answer: http.Answer) -> Reply:
        if answer.status == 200:
            try:
                reply = self._wire.reply(self.endpoint, prompt, answer.body)
            except (msgspec.DecodeError, UnicodeDecodeError):
                pass
            else:
                self._spend(Usage(1, reply.input_tokens, reply.output_tokens))
                return reply
        raise failures.classify(self.endpoint, answer)
