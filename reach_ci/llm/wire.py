"""What a wire format translates from and to."""

from importlib import import_module
from typing import Any, Literal, NamedTuple, Protocol, cast

from msgspec import Struct

from reach_ci.config.models import PROVIDERS, Endpoint

# From the strongest guarantee to none. A server that refuses one is asked for the next.
OutputMode = Literal["schema", "json", "text"]
Stop = Literal["done", "cut", "refused", "overflow"]

WIRE_FORMATS = {
    "chat": "reach_ci.llm.chat_completions",
    "anthropic": "reach_ci.llm.anthropic",
    "ollama": "reach_ci.llm.ollama",
}


class Prompt(Struct, frozen=True):
    """`turns` alternate between the user and the assistant, starting and ending with the user."""

    system: str
    turns: tuple[str, ...]
    schema: dict[str, Any] | None = None

    @property
    def size(self) -> int:
        return len(self.system) + sum(map(len, self.turns))

    def messages(self, *, with_system: bool) -> list[dict[str, str]]:
        system = [{"role": "system", "content": self.system}] if with_system and self.system else []
        roles = ("user", "assistant")
        return system + [{"role": roles[index % 2], "content": turn} for index, turn in enumerate(self.turns)]


class WireRequest(NamedTuple):
    url: str
    headers: dict[str, str]
    body: dict[str, Any]


class Reply(NamedTuple):
    text: str
    stop: Stop
    input_tokens: int
    output_tokens: int


class WireFormat(Protocol):
    def output_modes(self, endpoint: Endpoint) -> list[OutputMode]: ...

    def request(self, endpoint: Endpoint, prompt: Prompt, mode: OutputMode) -> WireRequest: ...

    def reply(self, endpoint: Endpoint, prompt: Prompt, body: bytes) -> Reply:
        """Raises `msgspec.DecodeError` for a body of another shape."""


def wire_format(endpoint: Endpoint) -> WireFormat:
    return cast(WireFormat, import_module(WIRE_FORMATS[PROVIDERS[endpoint.provider].wire_format]))


def given(**values: Any) -> dict[str, Any]:
    """Only the parameters that are set: many models refuse one that they do not support, whatever its value."""
    return {name: value for name, value in values.items() if value is not None}


def bearer(endpoint: Endpoint) -> dict[str, str]:
    return {"Authorization": f"Bearer {endpoint.api_key}"} if endpoint.api_key else {}
