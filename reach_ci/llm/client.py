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
from reach_ci.llm.schemas import Shape, complaint, has_the_keys_of, parse_answer
from reach_ci.llm.thoughts import without_thoughts
from reach_ci.llm.transport import Transport, over_http
from reach_ci.llm.wire import Json, OutputMode, Prompt, Reply, wire_format
from reach_ci.redaction.credentials import MASK
from reach_ci.redaction.redactor import MASK_NOTE, Redactor

T = TypeVar("T")
OnText = Callable[[str], None]
OnUsage = Callable[[Usage], None]

_RETRIES = 8
_RETRIES_OF_FAULTY_ANSWERS = 2


def _cleaned(reply: Reply, prompt: Prompt) -> Reply:
    """A server whose parser does not fit its model leaves the reasoning and the calls in the text."""
    if (said := without_thoughts(reply.text, f"{prompt.system}{prompt.turns[0]}")) != reply.text.strip():
        reply = structs.replace(reply, text=said)
    if not prompt.tools or reply.calls or has_the_keys_of(reply.text, prompt.schema):
        return reply
    return text_tools.with_calls(reply, [tool.name for tool in prompt.tools])


class Model:
    """One endpoint. Safe across threads, which share what it learns: a refused key is tried only once."""

    def __init__(
        self,
        endpoint: Endpoint,
        redactor: Redactor,
        say: Say,
        spend: OnUsage,
        transport: Transport | None,
    ) -> None:
        self.endpoint = endpoint
        self._modes = wire_format(endpoint).output_modes(endpoint)
        self._refused_hints: set[str] = set()
        self._takes_schema_with_tools = True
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
        self,
        prompt: Prompt,
        deadline: Deadline,
        *,
        has_fallback: bool,
        on_text: OnText | None = None,
        on_usage: OnUsage | None = None,
    ) -> Reply:
        """The caller has redacted the prompt. With `on_text`, the answer streams. `on_usage` hears of each try."""
        faults = 0

        def attempt() -> Reply:
            nonlocal faults
            try:
                reply = self._negotiate(structs.replace(prompt, streams=bool(on_text)), deadline, on_text)
                for count in filter(None, (self._spend, on_usage)):
                    count(reply.usage)
                return self._judged(reply)
            except failures.FaultyAnswer as error:
                faults += 1
                error.retryable = faults <= _RETRIES_OF_FAULTY_ANSWERS
                raise

        def announce(error: ToolError, pause: float) -> None:
            self._say("WARNING", f"Asking again in {pause:g} s: {error}")

        return retry(
            attempt, deadline, retries=_RETRIES, patience=OUTAGE_PATIENCE, has_fallback=has_fallback, on_retry=announce
        )

    def _judged(self, reply: Reply) -> Reply:
        label, cure = self.endpoint.label, "Use another model, or set llm.fallback"
        if reply.stop == "overflow":
            raise failures.overflow(self.endpoint)
        if reply.stop == "cut":
            raise ToolError(f"the answer of {label} was cut off before its end. Raise llm.max_tokens")
        if reply.stop == "refused":
            why = clip(self._redactor.text(reply.reason or reply.text), 300)
            raise ToolError(f"{label} refused to answer{why and f' ({why})'}. {cure}")
        if reply.stop == "faulty":
            raise failures.FaultyAnswer(
                f"{label} failed to finish its answer{reply.reason and f' ({reply.reason})'}. {cure}"
            )
        if not (reply.text.strip() or reply.calls):
            raise failures.EmptyAnswer(f"{label} gave an empty answer, or reasoning alone. {cure}", retry_after=0)
        return reply

    def _negotiate(self, prompt: Prompt, deadline: Deadline, on_text: OnText | None) -> Reply:
        """Find a way of asking that the server takes."""
        while True:
            if self._unusable:
                raise failures.ModelUnusable(self._unusable)
            endpoint, mode = self.endpoint, self._modes[0]
            if endpoint.tool_format == "text" and not prompt.needs_tools:
                prompt = text_tools.without_tools(prompt)
            # A server that enforces a schema leaves the model no way to make a call.
            is_free = prompt.invites_calls or (prompt.tools and not self._takes_schema_with_tools)
            asked = structs.replace(prompt, schema=None) if is_free else prompt
            try:
                return _cleaned(self._exchange(endpoint, asked, mode, deadline, on_text), prompt)
            except failures.ModelUnusable as error:
                self._unusable = str(error)
                raise
            except failures.PromptRefused as error:
                if self._learn(error, endpoint, asked, mode):
                    continue
                if prompt.needs_tools or not prompt.tools:
                    raise
                self._say("INFO", f"Asking without tools: {error}")
                prompt = text_tools.without_tools(prompt)

    def _learn(self, error: failures.PromptRefused, endpoint: Endpoint, prompt: Prompt, mode: OutputMode) -> bool:
        """Whether the refusal shows another way to ask, which later requests then take too."""
        with self._lock:
            if isinstance(error, failures.HintsRefused):
                self._refused_hints |= error.fields
            elif prompt.tools and prompt.schema:
                self._takes_schema_with_tools = False
            elif isinstance(error, failures.FormatRefused) and not endpoint.tool_format:
                self._say("INFO", f'{endpoint.label} refused a request, so tool_format is now "{error.other_format}"')
                self.endpoint = structs.replace(endpoint, tool_format=error.other_format)
            elif isinstance(error, failures.OutputModeRefused) and prompt.schema and mode != "text":
                self._modes = [other for other in self._modes if other != mode]
            else:
                return False
        return True

    def _exchange(
        self, endpoint: Endpoint, prompt: Prompt, mode: OutputMode, deadline: Deadline, on_text: OnText | None
    ) -> Reply:
        wire, origin = wire_format(endpoint), f"{endpoint.label} {endpoint.url} {endpoint.tool_format}"
        as_text = bool(prompt.tools) and endpoint.tool_format == "text"
        sent = text_tools.with_tools_as_text(prompt) if as_text else text_tools.for_origin(prompt, origin)
        request = wire.request(endpoint, sent, mode)
        for hint in self._refused_hints & request.body.keys():
            del request.body[hint]
        events: list[Json] = []

        def on_event(event: Json) -> None:
            events.append(event)
            with suppress(LookupError, TypeError, AttributeError):  # An odd event is judged with the whole.
                if on_text and (text := wire.streamed_text(event)):
                    on_text(text)

        try:
            answer = self._transport(request, deadline.within(endpoint.timeout), on_event)
        except TimedOut as error:
            deadline.check()
            raise ToolError(f"{endpoint.label} {error}. Raise llm.timeout, or use a faster model") from None
        if answer.status != 200:
            raise failures.classify(endpoint, answer, request.body)
        body = None
        try:
            body = wire.assemble(events)
            reply = wire.reply(endpoint, sent, body or json.loads(answer.body))
        except (ValidationError, ValueError, RecursionError, LookupError, TypeError, AttributeError):
            if events:  # With no body, the stream broke off.
                answer = http.HttpAnswer(200 if body else 502, {}, json.dumps(body or events[-1]).encode())
            raise failures.classify(endpoint, answer, request.body) from None
        return structs.replace(reply, origin=origin)
