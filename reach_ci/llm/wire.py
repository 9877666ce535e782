"""What a wire format translates from and to."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any, Literal, NamedTuple, Protocol, cast

from msgspec import Struct, structs

from reach_ci.config.models import PROVIDERS, Endpoint
from reach_ci.core.records import Usage

# From the strongest guarantee to none. A server that refuses one is asked for the next.
OutputMode = Literal["schema", "json", "text"]
# "faulty" is a slip of the model or its server, which the same request may not meet again.
Stop = Literal["done", "cut", "refused", "overflow", "faulty"]
Json = dict[str, Any]

WIRE_FORMATS = {
    "chat": "reach_ci.llm.chat_completions",
    "responses": "reach_ci.llm.responses",
    "anthropic": "reach_ci.llm.anthropic",
    "ollama": "reach_ci.llm.ollama",
}


class ToolSignature(Struct, frozen=True):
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
    """`whole` is the message in the wire's own form. Servers want it back unchanged, and only its `origin` can.

    `reason` is the server's own word for the `stop`. The results of calls that were `in_text` go back as text.
    """

    text: str
    stop: Stop = "done"
    usage: Usage = Usage(1)
    calls: Sequence[ToolCall] = ()
    whole: Any = None
    reason: str = ""
    origin: str = ""
    in_text: bool = False

    def reworded(self, text: str) -> "Reply":
        return structs.replace(self, text=text, whole=_with_text(self.whole, self.text, text))


def _with_text(whole: Any, old: str, new: str) -> Any:
    """Only the words change. Signatures and sealed reasoning must go back as they came."""
    if isinstance(whole, dict):
        return {key: _with_text(value, old, new) for key, value in whole.items()}
    return [_with_text(item, old, new) for item in whole] if isinstance(whole, list) else new if whole == old else whole


Turn = str | Reply | list[CallResult]


class Prompt(Struct, frozen=True):
    """A turn is the user's text, the model's reply, or the results of that reply's calls.

    Once `calls_are_over`, the tools stay listed, since earlier turns are bound to them. Without `needs_tools`, a model
    that has no tool calls is asked without them.
    """

    system: str
    turns: Sequence[Turn]
    schema: Json | None = None
    tools: Sequence[ToolSignature] = ()
    streams: bool = False
    calls_are_over: bool = False
    needs_tools: bool = True

    @property
    def invites_calls(self) -> bool:
        return bool(self.tools) and not self.calls_are_over

    @property
    def tool_choice(self) -> str | None:
        return "none" if self.tools and self.calls_are_over else None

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
