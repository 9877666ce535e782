"""Chat completions, as OpenAI, Azure, DeepSeek, Gemini, vLLM and llama.cpp speak them."""

import os
from typing import Annotated, Any
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from reach_ci.config.models import Endpoint
from reach_ci.llm.schemas import closed, requires_everything
from reach_ci.llm.wire import (
    CallResult,
    Json,
    OutputMode,
    Prompt,
    Reply,
    Stop,
    ToolCall,
    WireRequest,
    bearer,
    function_tools,
    given,
)

_STOPS: dict[str | None, Stop] = {"length": "cut", "content_filter": "refused", "insufficient_system_resource": "cut"}


class _Part(Struct):
    text: str = ""


class _Message(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    tool_calls: list[Json | None] | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Completion(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]
    usage: _Usage | None = None


def output_modes(endpoint: Endpoint) -> list[OutputMode]:
    return ["json", "text"] if endpoint.provider == "deepseek" else ["schema", "json", "text"]


def _results(results: list[CallResult]) -> list[Json]:
    return [{"role": "tool", "tool_call_id": each.call.id, "content": each.text} for each in results]


def request(endpoint: Endpoint, prompt: Prompt, mode: OutputMode) -> WireRequest:
    # OpenAI's reasoning models refuse max_tokens, and most other servers know nothing else.
    at_openai = endpoint.provider == "azure" or urlsplit(endpoint.url).hostname == "api.openai.com"
    body = given(
        model=endpoint.model,
        messages=prompt.messages(_results, with_system=True),
        tools=function_tools(prompt),
        temperature=endpoint.temperature,
        response_format=response_format(prompt.schema, mode),
        **{"max_completion_tokens" if at_openai else "max_tokens": endpoint.max_tokens},
    )
    streaming = {"stream": True, "stream_options": {"include_usage": True}} if prompt.streams else {}
    return addressed(endpoint, "chat/completions", body | streaming)


def addressed(endpoint: Endpoint, route: str, body: Json) -> WireRequest:
    parts = urlsplit(endpoint.url)
    path = parts.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses")
    if not path and endpoint.provider != "deepseek":
        path = "/openai/v1" if endpoint.provider == "azure" else "/v1"
    headers = {"api-key": endpoint.api_key} if endpoint.provider == "azure" else bearer(endpoint)
    return WireRequest(parts._replace(path=f"{path}/{route}").geturl(), headers, body)


def response_format(schema: Json | None, mode: OutputMode) -> Json | None:
    if schema is None or mode == "text" or schema.get("type") != "object":
        return None
    if mode == "json":
        return {"type": "json_object"}
    strict = closed(schema)
    if strict and requires_everything(strict):
        return {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": strict}}
    return {"type": "json_schema", "json_schema": {"name": "answer", "strict": False, "schema": schema}}


def reply(endpoint: Endpoint, prompt: Prompt, body: Any) -> Reply:
    completion = msgspec.convert(body, _Completion)
    choice, usage = completion.choices[0], completion.usage or _Usage()
    content = choice.message.content or ""
    text = content if isinstance(content, str) else "".join(part.text for part in content)
    stop = "refused" if choice.message.refusal else _STOPS.get(choice.finish_reason, "done")
    read = usage.prompt_tokens or 0
    # Ollama's /v1 cuts a long prompt and answers 200. The only sign is a count equal to its window.
    if read in (2048, 4096, 8192, 16384, 32768) and prompt.size > read * 5:
        stop = "overflow"
    whole = {"role": "assistant"} | body["choices"][0]["message"]
    given_calls = whole.pop("tool_calls", None) or ()  # Servers that write an empty list do not take it back.
    calls: list[ToolCall] = []
    for call in filter(None, given_calls):
        # Gemini may give no id, and small servers repeat one, yet each result needs its own.
        if not (isinstance(call.get("id"), str) and call["id"]) or call["id"] in (each.id for each in calls):
            call["id"] = f"call_{os.urandom(6).hex()}"
        function = call["function"] = {"arguments": "{}"} | (call.get("function") or {})
        function["name"] = str(function.get("name") or "unnamed")
        calls.append(ToolCall(call["id"], function["name"], function["arguments"]))
        whole.setdefault("tool_calls", []).append(call)
    return Reply(choice.message.refusal or text, stop, read, usage.completion_tokens or 0, calls, [whole])


def streamed_text(event: Json) -> str:
    return str(event["choices"][0]["delta"]["content"] or "")


def assemble(events: list[Json]) -> Json | None:
    choices = [choice for event in events for choice in event.get("choices") or ()]
    message: Json = {}
    calls: dict[object, Json] = {}
    for delta in (choice.get("delta") or {} for choice in choices):
        for piece in delta.pop("tool_calls", None) or ():
            _extend(calls.setdefault(piece.pop("index", len(calls)), {}), piece)
        _extend(message, delta)
    reason = next((choice["finish_reason"] for choice in choices if choice.get("finish_reason")), None)
    usage = next((event["usage"] for event in reversed(events) if event.get("usage")), None)
    choice = {"message": message | {"tool_calls": list(calls.values())}, "finish_reason": reason}
    return {"choices": [choice], "usage": usage} if reason and (message or calls) else None


def _extend(whole: Json, delta: Json) -> None:
    """Unknown fields are gathered too, because some must be sent back."""
    for key, value in delta.items():
        if isinstance(value, dict):
            _extend(whole.setdefault(key, {}), value)
        elif whole.get(key) is None:
            whole[key] = value
        elif isinstance(value, str | list) and key not in ("role", "id", "type", "name"):
            whole[key] += value
