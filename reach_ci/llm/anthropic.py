"""Anthropic's messages API."""

import json
from typing import Any

import msgspec
from msgspec import Struct, field

from reach_ci.config.models import PROVIDERS, Endpoint
from reach_ci.llm.schemas import closed
from reach_ci.llm.wire import CallResult, Json, OutputMode, Prompt, Reply, Stop, ToolCall, WireRequest, given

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
    id: str = ""
    name: str = ""
    input: Any = None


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


def _results(results: list[CallResult]) -> list[Json]:
    blocks = [
        given(type="tool_result", tool_use_id=each.call.id, content=each.text, is_error=each.failed or None)
        for each in results
    ]
    return [{"role": "user", "content": blocks}]


def request(endpoint: Endpoint, prompt: Prompt, mode: OutputMode) -> WireRequest:
    schema = closed(prompt.schema, drop_bounds=True) if prompt.schema and mode == "schema" else None
    tools = [
        {"name": each.name, "description": each.description, "input_schema": each.parameters} for each in prompt.tools
    ]
    body = given(
        model=endpoint.model,
        max_tokens=endpoint.max_tokens or _MAX_TOKENS,
        system=prompt.system or None,
        messages=prompt.messages(_results, with_system=False),
        tools=tools or None,
        # Each turn of a loop repeats the one before. Other servers of this format may not know the key.
        cache_control={"type": "ephemeral"}
        if tools and endpoint.url.startswith(PROVIDERS["anthropic"].base_url)
        else None,
        stream=prompt.streams or None,
        temperature=endpoint.temperature,
        output_config={"format": {"type": "json_schema", "schema": schema}} if schema else None,
    )
    headers = {"anthropic-version": _VERSION if endpoint.temperature is None else _VERSION_WITH_SAMPLING}
    if endpoint.api_key:
        headers["x-api-key"] = endpoint.api_key
    return WireRequest(f"{endpoint.url.removesuffix('/messages').removesuffix('/v1')}/v1/messages", headers, body)


def reply(endpoint: Endpoint, prompt: Prompt, body: Any) -> Reply:
    message = msgspec.convert(body, _Message)
    usage = message.usage
    read = sum(filter(None, (usage.input_tokens, usage.cache_read_input_tokens, usage.cache_creation_input_tokens)))
    text = "".join(block.text for block in message.content if block.type == "text")
    calls = [ToolCall(block.id, block.name, block.input) for block in message.content if block.type == "tool_use"]
    # The API writes empty text blocks, but refuses to read them.
    blocks = [block for block in body["content"] if block["type"] != "text" or block["text"].strip()]
    whole = [{"role": "assistant", "content": blocks}]
    return Reply(text, _STOPS.get(message.stop_reason, "done"), read, usage.output_tokens or 0, calls, whole)


def streamed_text(event: Json) -> str:
    return str(event["delta"]["text"])


def assemble(events: list[Json]) -> Json | None:
    blocks: dict[int, Json] = {}
    usage: Json = {}
    reason = None
    for event in events:
        usage |= given(**(event.get("message", event).get("usage") or {}))
        if event.get("type") == "content_block_start":
            blocks[event["index"]] = event["content_block"]
        elif event.get("type") == "content_block_delta":
            block = blocks[event["index"]]
            block |= {key: block.get(key, "") + piece for key, piece in event["delta"].items() if key != "type"}
        elif event.get("type") == "message_delta":
            reason = event["delta"].get("stop_reason")
    for block in blocks.values():
        if (written := block.pop("partial_json", "")) and reason not in _STOPS:
            block["input"] = json.loads(written)
    return {"content": list(blocks.values()), "stop_reason": reason, "usage": usage} if reason else None
