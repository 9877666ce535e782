"""OpenAI's Responses API, which its newer models need for tools. Nothing is stored on the server."""

from typing import Any

import msgspec
from msgspec import Struct

from reach_ci.config.models import Endpoint
from reach_ci.core.records import Usage
from reach_ci.llm import chat_completions
from reach_ci.llm.wire import CallResult, Json, OutputMode, Prompt, Reply, Stop, ToolCall, WireRequest, given


class _Part(Struct):
    text: str = ""
    refusal: str = ""


class _Item(Struct):
    type: str
    content: list[_Part] | None = None
    call_id: str = ""
    name: str = ""
    arguments: Any = ""


class _Usage(Struct):
    input_tokens: int = 0
    output_tokens: int = 0
    input_tokens_details: chat_completions.CacheCounts | None = None


class _Response(Struct):
    output: list[_Item]
    error: None = None
    status: str = "completed"
    incomplete_details: Json | None = None
    usage: _Usage | None = None


def output_modes(endpoint: Endpoint) -> list[OutputMode]:
    return ["schema", "json", "text"]


def _results(results: list[CallResult]) -> list[Json]:
    return [{"type": "function_call_output", "call_id": each.call.id, "output": each.text} for each in results]


def request(endpoint: Endpoint, prompt: Prompt, mode: OutputMode) -> WireRequest:
    wanted = chat_completions.response_format(prompt.schema, mode)
    body = given(
        model=endpoint.model,
        input=prompt.messages(_results, with_system=True),
        # Unless told otherwise, this API makes every parameter of a tool a required one.
        tools=[{"type": "function", **msgspec.structs.asdict(tool), "strict": False} for tool in prompt.tools] or None,
        tool_choice=prompt.tool_choice,
        prompt_cache_options=chat_completions.cache_options(endpoint, prompt),
        text=wanted and {"format": {"type": wanted["type"], **wanted.get("json_schema", {})}},
        temperature=endpoint.temperature,
        max_output_tokens=endpoint.max_tokens,
        store=False,
        stream=prompt.streams or None,
    )
    return chat_completions.addressed(endpoint, "responses", body)


def reply(endpoint: Endpoint, prompt: Prompt, body: Any) -> Reply:
    response = msgspec.convert(body, _Response)
    parts = [part for item in response.output if item.type == "message" for part in item.content or ()]
    calls = [
        ToolCall(item.call_id, item.name, item.arguments) for item in response.output if item.type == "function_call"
    ]
    refusal = "".join(part.refusal for part in parts)
    stop: Stop = "done" if response.status == "completed" else "faulty" if response.status == "failed" else "cut"
    if refusal or (response.incomplete_details or {}).get("reason") == "content_filter":
        stop = "refused"
    counts = response.usage or _Usage()
    cache = counts.input_tokens_details or chat_completions.CacheCounts()
    usage = Usage(1, counts.input_tokens, counts.output_tokens, cache.cached_tokens or 0, cache.cache_write_tokens or 0)
    text = refusal or "".join(part.text for part in parts)
    return Reply(text, stop, usage, calls, body["output"])


def streamed_text(event: Json) -> str:
    return str(event["delta"]) if event.get("type") == "response.output_text.delta" else ""


def assemble(events: list[Json]) -> Json | None:
    last = ("response.completed", "response.incomplete", "response.failed")
    return next((event["response"] for event in events if event.get("type") in last), None)
