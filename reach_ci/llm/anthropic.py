"""Anthropic's messages API."""

import json
from typing import Any

import msgspec
from msgspec import Struct, field

from reach_ci.config.models import Endpoint
from reach_ci.core.records import Usage
from reach_ci.llm.schemas import closed
from reach_ci.llm.wire import CallResult, Json, OutputMode, Prompt, Reply, Stop, ToolCall, WireRequest, given

# The current version refuses `temperature` outright; the one before takes it on the models that have it.
_VERSION = "2026-10-21"
_VERSION_WITH_SAMPLING = "2023-06-01"
_MAX_TOKENS = 16_000  # The API demands a figure, and thinking counts towards it.

_STOPS: dict[str | None, Stop] = {
    "max_tokens": "cut",
    "pause_turn": "cut",
    "schema_enforcement_failed": "faulty",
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


class _StopDetails(Struct):
    category: str | None = None
    explanation: str | None = None


class _Message(Struct):
    content: list[_Block]
    stop_reason: str | None = None
    stop_details: _StopDetails | None = None
    usage: _Usage = field(default_factory=_Usage)


def output_modes(endpoint: Endpoint) -> list[OutputMode]:
    return ["schema", "text"]


def _results(results: list[CallResult]) -> list[Json]:
    blocks = [
        given(type="tool_result", tool_use_id=each.call.id, content=each.text, is_error=each.failed or None)
        for each in results
    ]
    return [{"role": "user", "content": blocks}]


def _messages(prompt: Prompt) -> list[Json]:
    """A note that follows results belongs in their message."""
    messages: list[Json] = []
    for message in prompt.messages(_results, with_system=False):
        if messages and messages[-1]["role"] == message["role"] == "user":
            messages[-1]["content"].append({"type": "text", "text": message["content"]})
        else:
            messages.append(message)
    return messages


def request(endpoint: Endpoint, prompt: Prompt, mode: OutputMode) -> WireRequest:
    schema = closed(prompt.schema, drop_bounds=True) if prompt.schema and mode == "schema" else None
    tools = [
        {"name": each.name, "description": each.description, "input_schema": each.parameters} for each in prompt.tools
    ]
    body = given(
        model=endpoint.model,
        max_tokens=endpoint.max_tokens or _MAX_TOKENS,
        system=prompt.system or None,
        messages=_messages(prompt),
        tools=tools or None,
        tool_choice=prompt.tool_choice and {"type": prompt.tool_choice},
        # A write costs extra, and pays only if another turn repeats this one.
        cache_control={"type": "ephemeral"} if prompt.invites_calls else None,
        stream=prompt.streams or None,
        temperature=endpoint.temperature,
        output_config={"format": {"type": "json_schema", "schema": schema}} if schema else None,
    )
    headers = {"anthropic-version": _VERSION if endpoint.temperature is None else _VERSION_WITH_SAMPLING}
    if endpoint.api_key:
        headers["x-api-key"] = endpoint.api_key
    if workspace := endpoint.workspace_id.strip():
        headers["anthropic-workspace-id"] = workspace
    return WireRequest(f"{endpoint.url.removesuffix('/messages').removesuffix('/v1')}/v1/messages", headers, body)


def reply(endpoint: Endpoint, prompt: Prompt, body: Any) -> Reply:
    message = msgspec.convert(body, _Message)
    counts, details = message.usage, message.stop_details or _StopDetails()
    cached, written = counts.cache_read_input_tokens or 0, counts.cache_creation_input_tokens or 0
    usage = Usage(1, (counts.input_tokens or 0) + cached + written, counts.output_tokens or 0, cached, written)
    text = "".join(block.text for block in message.content if block.type == "text")
    calls = [ToolCall(block.id, block.name, block.input) for block in message.content if block.type == "tool_use"]
    # The API writes empty text blocks, but refuses to read them.
    blocks = [block for block in body["content"] if block["type"] != "text" or block["text"].strip()]
    whole = [{"role": "assistant", "content": blocks}]
    stop, why = (
        _STOPS.get(message.stop_reason, "done"),
        ": ".join(filter(None, (details.category, details.explanation))),
    )
    return Reply(text, stop, usage, calls, whole, why if stop == "refused" else message.stop_reason or "")


def streamed_text(event: Json) -> str:
    return str(event["delta"]["text"])


def assemble(events: list[Json]) -> Json | None:
    blocks: dict[int, Json] = {}
    usage: Json = {}
    ending: Json = {}
    for event in events:
        usage |= given(**(event.get("message", event).get("usage") or {}))
        if event.get("type") == "content_block_start":
            blocks[event["index"]] = event["content_block"]
        elif event.get("type") == "content_block_delta":
            block = blocks[event["index"]]
            block |= {key: block.get(key, "") + piece for key, piece in event["delta"].items() if key != "type"}
        elif event.get("type") == "message_delta":
            ending |= event["delta"]
    reason = ending.get("stop_reason")
    for block in blocks.values():
        if (written := block.pop("partial_json", "")) and reason not in _STOPS:
            block["input"] = json.loads(written)
    return ending | {"content": list(blocks.values()), "usage": usage} if reason else None
