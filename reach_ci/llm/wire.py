"""What a wire format translates from and to."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, Literal, NamedTuple, Protocol, cast

from msgspec import Struct

from reach_ci.config.models import PROVIDERS, Endpoint

# From the strongest guarantee to none. A server that refuses one is asked for the next.
OutputMode = Literal["schema", "json", "text"]
Stop = Literal["done", "cut", "refused", "overflow"]
Json = dict[str, Any]

WIRE_FORMATS = {
    "chat": "reach_ci.llm.chat_completions",
    "responses": "reach_ci.llm.responses",
    "anthropic": "reach_ci.llm.anthropic",
    "ollama": "reach_ci.llm.ollama",
}


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    parameters: Json


class ToolCall(NamedTuple):
    """`arguments` are as the model gave them: an object, or text that should be JSON."""

    id: str
    name: str
    arguments: Any


class CallResult(NamedTuple):
    call: ToolCall
    text: str
    failed: bool = False


class Reply(Struct, frozen=True):
    """`whole` is the message in the wire's own form. Servers want it back unchanged, and only its `origin` can."""

    text: str
    stop: Stop = "done"
    input_tokens: int = 0
    output_tokens: int = 0
    calls: Sequence[ToolCall] = ()
    whole: Any = None
    origin: str = ""


Turn = str | Reply | list[CallResult]


class Prompt(Struct, frozen=True):
    """A turn is the user's text, the model's reply, or the results of that reply's calls."""

    system: str
    turns: Sequence[Turn]
    schema: Json | None = None
    tools: Sequence[ToolSpec] = ()
    streams: bool = False

    @property
    def size(self) -> int:
        return len(self.system) + sum(len(str(turn.text if isinstance(turn, Reply) else turn)) for turn in self.turns)

    def messages(self, results: Callable[[list[CallResult]], list[Json]], *, with_system: bool) -> list[Json]:
        messages: list[Json] = [{"role": "system", "content": self.system}] if with_system and self.system else []
        for turn in self.turns:
            if isinstance(turn, Reply):
                messages += turn.whole or [{"role": "assistant", "content": turn.text}]
            else:
                messages += [{"role": "user", "content": turn}] if isinstance(turn, str) else results(turn)
        return messages


class WireRequest(NamedTuple):
    url: str
    headers: dict[str, str]
    body: Json


class WireFormat(Protocol):
    def output_modes(self, endpoint: Endpoint) -> list[OutputMode]: ...

    def request(self, endpoint: Endpoint, prompt: Prompt, mode: OutputMode) -> WireRequest: ...

    def reply(self, endpoint: Endpoint, prompt: Prompt, body: Any) -> Reply:
        """Raises `msgspec.ValidationError` for a body of another shape."""

    def streamed_text(self, event: Json) -> str: ...

    def assemble(self, events: list[Json]) -> Json | None:
        """The body that a stream's events add up to. None if it broke off."""


def wire_format(endpoint: Endpoint) -> WireFormat:
    own = PROVIDERS[endpoint.provider].wire_format
    asked = {"openai": "chat" if own == "anthropic" else own, "text": own, None: own}
    return cast(WireFormat, import_module(WIRE_FORMATS[asked.get(endpoint.tool_format, str(endpoint.tool_format))]))


def given(**values: Any) -> Json:
    """Only the parameters that are set: many models refuse one that they do not support, whatever its value."""
    return {name: value for name, value in values.items() if value is not None}


def bearer(endpoint: Endpoint) -> dict[str, str]:
    return {"Authorization": f"Bearer {endpoint.api_key}"} if endpoint.api_key else {}


def function_tools(prompt: Prompt) -> list[Json] | None:
    return [{"type": "function", "function": tool} for tool in prompt.tools] or None
