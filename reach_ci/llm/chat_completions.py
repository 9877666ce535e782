"""Chat completions, as OpenAI, Azure, DeepSeek, Gemini, vLLM and llama.cpp speak them."""

import os
import re
from typing import Annotated, Any
from urllib.parse import unquote, urlsplit

import msgspec
from msgspec import Meta, Struct

from reach_ci.config.models import Endpoint
from reach_ci.core.records import Usage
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

_STOPS: dict[str, Stop] = {
    "length": "cut",
    "content_filter": "refused",
    "insufficient_system_resource": "faulty",
    "function_call_filter": "faulty",
    "malformed_function_call": "faulty",
    "error": "faulty",
}


class _Part(Struct):
    text: str = ""


class _Message(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    tool_calls: list[Json | None] | None = None


class _Choice(Struct):
    message: _Message | None = None
    finish_reason: str | None = None


class CacheCounts(Struct):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: CacheCounts | None = None
    prompt_cache_hit_tokens: int | None = None  # DeepSeek's name

    def counted(self) -> Usage:
        read, cache = self.prompt_tokens or 0, self.prompt_tokens_details or CacheCounts()
        # Gemini bills its thinking, but shows it only in the total.
        written = max(self.completion_tokens or 0, (self.total_tokens or 0) - read if read else 0)
        cached = cache.cached_tokens or self.prompt_cache_hit_tokens or 0
        return Usage(1, read, written, cached, cache.cache_write_tokens or 0)


class _Completion(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]
    usage: _Usage | None = None


# Models before GPT-5.6, which would refuse the option. Under another name, as a deployment's, that is found by asking.
_WRITES_ARE_FREE = r"gpt-(?:[34]|5(?!\.[6-9]))|o\d"


def output_modes(endpoint: Endpoint) -> list[OutputMode]:
    return ["json", "text"] if endpoint.provider == "deepseek" else ["schema", "json", "text"]


def _results(results: list[CallResult]) -> list[Json]:
    return [{"role": "tool", "tool_call_id": each.call.id, "content": each.text} for each in results]


def _messages(endpoint: Endpoint, prompt: Prompt) -> list[Json]:
    messages = prompt.messages(_results, with_system=True)
    if not (prompt.tools and endpoint.provider == "deepseek"):
        return messages
    # It demands the field even of a message that it did not write.
    return [{"reasoning_content": ""} | each if each["role"] == "assistant" else each for each in messages]


def request(endpoint: Endpoint, prompt: Prompt, mode: OutputMode) -> WireRequest:
    # OpenAI's reasoning models refuse max_tokens, and most other servers know nothing else.
    at_openai = endpoint.provider == "azure" or urlsplit(endpoint.url).hostname == "api.openai.com"
    body = given(
        model=endpoint.model,
        messages=_messages(endpoint, prompt),
        tools=function_tools(prompt),
        tool_choice=prompt.tool_choice,
        prompt_cache_options=cache_options(endpoint, prompt),
        temperature=endpoint.temperature,
        response_format=response_format(prompt.schema, mode),
        **{"max_completion_tokens" if at_openai else "max_tokens": endpoint.max_tokens},
    )
    streaming = {"stream": True, "stream_options": {"include_usage": True}} if prompt.streams else {}
    return addressed(endpoint, "chat/completions", body | streaming)


def cache_options(endpoint: Endpoint, prompt: Prompt) -> Json | None:
    """OpenAI charges for writing every prompt to its cache, unless told that there is nothing to keep."""
    charges = endpoint.provider in ("openai", "azure") and not re.match(_WRITES_ARE_FREE, endpoint.model)
    return {"mode": "explicit"} if charges and not prompt.tools else None


def addressed(endpoint: Endpoint, route: str, body: Json) -> WireRequest:
    parts = urlsplit(endpoint.url)
    path = parts.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/responses")
    if not path and endpoint.provider != "deepseek":
        path = "/openai/v1" if endpoint.provider == "azure" else "/v1"
    if route == "responses" and (older := re.fullmatch(r"(.*/openai)/deployments/([^/]+)", path)):
        # Azure has no such route under a deployment.
        path, parts, body = f"{older[1]}/v1", parts._replace(query=""), body | {"model": unquote(older[2])}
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
    choice, usage = completion.choices[0], (completion.usage or _Usage()).counted()
    message, reason, read = choice.message or _Message(), choice.finish_reason or "", usage.input_tokens
    content = message.content or ""
    text = content if isinstance(content, str) else "".join(part.text for part in content)
    # Gemini adds its cause, as in "content_filter: RECITATION".
    stop: Stop = next((kind for start, kind in _STOPS.items() if reason.lower().startswith(start)), "done")
    if choice.message is None and not reason:
        raise ValueError("a choice has neither a message nor a reason")
    if message.refusal:
        text, stop, reason = message.refusal, "refused", ""
    # Ollama's /v1 cuts a long prompt and answers 200. The only sign is a count equal to its window.
    if read in (2048, 4096, 8192, 16384, 32768) and prompt.size > read * 5:
        stop = "overflow"
    whole: Json = {"role": "assistant"} | (body["choices"][0].get("message") or {})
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
    return Reply(text, stop, usage, calls, [whole], reason)


def streamed_text(event: Json) -> str:
    return str(event["choices"][0]["delta"]["content"] or "")


def assemble(events: list[Json]) -> Json | None:
    choices = [choice for event in events for choice in event.get("choices") or ()]
    message: Json = {}
    calls: list[Json] = []
    at_index: dict[object, Json] = {}
    for delta in (choice.get("delta") or {} for choice in choices):
        for piece in delta.pop("tool_calls", None) or ():
            index = piece.pop("index", None)
            if not (call := _continued(piece, at_index.get(index), calls)):
                calls.append(call := {})
            _extend(call, piece)
            at_index[index] = call
        _extend(message, delta)
    reason = next((choice["finish_reason"] for choice in choices if choice.get("finish_reason")), None)
    usage = next((event["usage"] for event in reversed(events) if event.get("usage")), None)
    choice = {"message": message | {"tool_calls": calls}, "finish_reason": reason}
    return {"choices": [choice], "usage": usage} if reason else None


def _continued(piece: Json, at_its_index: Json | None, calls: list[Json]) -> Json | None:
    """The call that a piece adds to. Some servers give every call the index 0 or none, and some give no ids."""
    function = piece.get("function") or {}
    if at_its_index is None:
        return None
    call = next((each for each in reversed(calls) if each.get("id") == piece["id"]), None) if piece.get("id") else None
    call = at_its_index if call is None or at_its_index.get("id") == piece.get("id") else call
    if not function.get("name"):
        return call
    so_far = call.get("function") or {}
    is_whole = so_far.get("name") and str(so_far.get("arguments")).rstrip().endswith("}")
    has_other_id = piece.get("id") and call.get("id") not in (None, "", piece["id"])
    return None if has_other_id or (is_whole and str(function.get("arguments")).lstrip().startswith("{")) else call


def _extend(whole: Json, delta: Json) -> None:
    """Unknown fields are gathered too, because some must be sent back."""
    for key, value in delta.items():
        if isinstance(value, dict):
            _extend(whole.setdefault(key, {}), value)
        elif whole.get(key) is None:
            whole[key] = value
        elif isinstance(value, str | list) and key not in ("role", "id", "type", "name"):
            whole[key] += value
