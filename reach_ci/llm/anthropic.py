"""Anthropic's messages API."""

import msgspec
from msgspec import Struct, field

from reach_ci.config.models import Endpoint
from reach_ci.llm.schemas import closed
from reach_ci.llm.wire import OutputMode, Prompt, Reply, Stop, WireRequest, given

# The current version refuses `temperature` outright; the one before takes it on the models that have it.
_VERSION = "2026-10-21"
_VERSION_WITH_SAMPLING = "2023-06-01"
_MAX_TOKENS = 16_000  # The API demands a figure, and thinking counts towards it.

_STOPS: dict[str | None, Stop] = {
    "max_tokens": "cut",
    "pause_turn": "cut",
    "schema_enforcement_failed": "cut",
    "refusal": "refused",
    "model_context_window_exceeded": "overflow",
}


class _Block(Struct):
    type: str
    text: str = ""


class _Usage(Struct):
    input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    output_tokens: int | None = None


class _Message(Struct):
    content: list[_Block]
    stop_reason: str | None = None
    usage: _Usage = field(default_factory=_Usage)


def output_modes(endpoint: Endpoint) -> list[OutputMode]:
    return ["schema", "text"]


def request(endpoint: Endpoint, prompt: Prompt, mode: OutputMode) -> WireRequest:
    schema = closed(prompt.schema, drop_bounds=True) if prompt.schema and mode == "schema" else None
    body = given(
        model=endpoint.model,
        max_tokens=endpoint.max_tokens or _MAX_TOKENS,
        system=prompt.system or None,
        messages=prompt.messages(with_system=False),
        temperature=endpoint.temperature,
        output_config={"format": {"type": "json_schema", "schema": schema}} if schema else None,
    )
    headers = {"anthropic-version": _VERSION if endpoint.temperature is None else _VERSION_WITH_SAMPLING}
    if endpoint.api_key:
        headers["x-api-key"] = endpoint.api_key
    return WireRequest(f"{endpoint.url.removesuffix('/messages').removesuffix('/v1')}/v1/messages", headers, body)


def reply(endpoint: Endpoint, prompt: Prompt, body: bytes) -> Reply:
    message = msgspec.json.decode(body, type=_Message)
    usage = message.usage
    read = sum(filter(None, (usage.input_tokens, usage.cache_read_input_tokens, usage.cache_creation_input_tokens)))
    text = "".join(block.text for block in message.content if block.type == "text")
    return Reply(text, _STOPS.get(message.stop_reason, "done"), read, usage.output_tokens or 0)
