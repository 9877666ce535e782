"""Ask a model. Every request is redacted, and every answer is whole and valid, or else an error."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from msgspec import ValidationError, structs

from reach_ci.config.models import Endpoint
from reach_ci.core import http
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import TimedOut, ToolError
from reach_ci.core.events import Say
from reach_ci.core.records import Usage
from reach_ci.core.retry import OUTAGE_PATIENCE, retry
from reach_ci.core.text import clip
from reach_ci.llm import failures, text_tools
from reach_ci.llm.schemas import Shape, complaint, parse_answer
from reach_ci.llm.transport import Transport, over_http
from reach_ci.llm.wire import Json, OutputMode, Prompt, Reply, wire_format
from reach_ci.redaction.credentials import MASK
from reach_ci.redaction.redactor import MASK_NOTE, Redactor

T = TypeVar("T")
OnText = Callable[[str], None]

_RETRIES = 8


class Model:
    """One endpoint. Safe across threads, which share what it learns: a refused key is tried only once."""

    def __init__(
        self,
        endpoint: Endpoint,
        redactor: Redactor,
        say: Say,
        spend: Callable[[Usage], None],
        transport: Transport | None,
    ) -> None:
        self.endpoint = endpoint
        self._modes = wire_format(endpoint).output_modes(endpoint)
        self._redactor = redactor
        self._say = say
        self._spend = spend
        self._transport = transport or over_http
        self._lock = threading.Lock()
        self._unusable = f"{endpoint.label} has no API key. {endpoint.key_hint}" if endpoint.lacks_key else ""

    def ask(self, system: str, question: str, shape: Shape[T], deadline: Deadline, *, has_fallback: bool) -> T:
        system, question = self._redactor.text(system), self._redactor.text(question)
        notes = [system, MASK_NOTE if MASK in system or MASK in question else "", shape.description]
        prompt = Prompt("\n\n".join(filter(None, notes)), (question,), shape.schema)
        text = self.complete(prompt, deadline, has_fallback=has_fallback).text
        try:
            return parse_answer(text, shape)
        except ValueError as problem:
            turns = (question, Reply(self._redactor.text(text)), self._redactor.text(complaint(problem)))
        try:
            again = self.complete(structs.replace(prompt, turns=turns), deadline, has_fallback=has_fallback)
            return parse_answer(again.text, shape)
        except ValueError as problem:
            raise failures.wrong_form(self.endpoint, problem) from None

    def complete(
        self, prompt: Prompt, deadline: Deadline, *, has_fallback: bool, on_text: OnText | None = None
    ) -> Reply:
        """The caller has redacted the prompt. With `on_text`, the answer streams."""

        def announce(error: ToolError, pause: float) -> None:
            self._say("WARNING", f"Asking again in {pause:g} s: {error}")

        reply = retry(
            lambda: self._negotiate(structs.replace(prompt, streams=bool(on_text)), deadline, on_text),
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
        if not (reply.text.strip() or reply.calls):
            raise failures.EmptyAnswer(
                f"{label} gave an empty answer. Try again, raise llm.max_tokens or use another model"
            )
        return reply

    def _negotiate(self, prompt: Prompt, deadline: Deadline, on_text: OnText | None) -> Reply:
        """Find a way of asking that the server takes."""
        while True:
            if self._unusable:
                raise failures.ModelUnusable(self._unusable)
            endpoint, mode = self.endpoint, self._modes[0]
            try:
                return self._exchange(endpoint, prompt, mode, deadline, on_text)
            except failures.ModelUnusable as error:
                self._unusable = str(error)
                raise
            except failures.ToolsRefused as error:
                if endpoint.tool_format or not prompt.tools:
                    raise
                self._say("INFO", f'{endpoint.label} refused its tools, so tool_format is now "{error.other_format}"')
                self.endpoint = structs.replace(endpoint, tool_format=error.other_format)
            except failures.OutputModeRefused:
                if mode == "text" or prompt.schema is None:
                    raise
                with self._lock:
                    self._modes = [other for other in self._modes if other != mode]

    def _exchange(
        self, endpoint: Endpoint, prompt: Prompt, mode: OutputMode, deadline: Deadline, on_text: OnText | None
    ) -> Reply:
        wire, origin = wire_format(endpoint), f"{endpoint.label} {endpoint.url} {endpoint.tool_format}"
        as_text = bool(prompt.tools) and endpoint.tool_format == "text"
        sent = text_tools.without_tools(prompt) if as_text else text_tools.for_origin(prompt, origin)
        events: list[Json] = []

        def on_event(event: Json) -> None:
            events.append(event)
            with suppress(LookupError, TypeError, AttributeError):  # An odd event is judged with the whole.
                if on_text and (text := wire.streamed_text(event)):
                    on_text(text)

        try:
            answer = self._transport(wire.request(endpoint, sent, mode), deadline.within(endpoint.timeout), on_event)
        except TimedOut as error:
            deadline.check()
            raise ToolError(f"{endpoint.label} {error}. Raise llm.timeout, or use a faster model") from None
        if answer.status != 200:
            raise failures.classify(endpoint, answer)
        try:
            reply = wire.reply(endpoint, sent, wire.assemble(events) or json.loads(answer.body))
        except (ValidationError, ValueError, RecursionError, LookupError, TypeError, AttributeError):
            if events:
                answer = http.HttpAnswer(502, {}, json.dumps(events[-1]).encode())  # The stream broke off.
            raise failures.classify(endpoint, answer) from None
        self._spend(Usage(1, reply.input_tokens, reply.output_tokens))
        # A model that is shown another's calls as text may well write its own in the same way.
        imitates = prompt.tools and not reply.calls and sent.turns != list(prompt.turns) and "<tool_call>" in reply.text
        if as_text or imitates:
            return text_tools.with_calls(reply, [tool.name for tool in prompt.tools])
        return structs.replace(reply, origin=origin)
