"""Ollama's own API. Its chat-completions route cannot set the window, and cuts long prompts without a word."""

from typing import Any

import msgspec
from msgspec import Struct

from reach_ci.config.models import Endpoint
from reach_ci.core.records import Usage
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


class _Message(Struct):
    content: str = ""
    tool_calls: list[Json] | None = None


class _Chat(Struct):
    message: _Message
    done: bool = True
    done_reason: str = "stop"
    prompt_eval_count: int = 0
    eval_count: int = 0


def output_modes(endpoint: Endpoint) -> list[OutputMode]:
    return ["schema", "json", "text"]


def _results(results: list[CallResult]) -> list[Json]:
    return [{"role": "tool", "tool_name": each.call.name, "content": each.text} for each in results]


def request(endpoint: Endpoint, prompt: Prompt, mode: OutputMode) -> WireRequest:
    # Left to itself, a small model can repeat one phrase until the window is full.
    longest = endpoint.max_tokens or (endpoint.window or 0) // 2
    body = given(
        model=endpoint.model,
        messages=prompt.messages(_results, with_system=True),
        tools=function_tools(prompt),
        stream=prompt.streams,
        truncate=False,
        shift=False,
        format=prompt.schema and {"schema": prompt.schema, "json": "json", "text": None}[mode],
        options=given(num_ctx=endpoint.window, num_predict=longest, temperature=endpoint.temperature),
    )
    return WireRequest(f"{endpoint.url.removesuffix('/v1').removesuffix('/api')}/api/chat", bearer(endpoint), body)


def reply(endpoint: Endpoint, prompt: Prompt, body: Any) -> Reply:
    chat = msgspec.convert(body, _Chat)
    stop: Stop = "cut" if chat.done_reason == "length" or not chat.done else "done"
    # A full window also betrays a server too old to know `truncate`.
    if endpoint.window and chat.prompt_eval_count + chat.eval_count >= endpoint.window:
        stop = "overflow"
    functions = [call["function"] for call in chat.message.tool_calls or ()]
    calls = [ToolCall("", str(function["name"]), function.get("arguments")) for function in functions]
    return Reply(
        chat.message.content, stop, Usage(1, chat.prompt_eval_count, chat.eval_count), calls, [body["message"]]
    )


def streamed_text(event: Json) -> str:
    return str(event["message"]["content"])


def assemble(events: list[Json]) -> Json | None:
    if not (events and events[-1].get("done")):
        return None
    pieces = [event.get("message", {}) for event in events]
    texts = {key: "".join(piece.get(key, "") for piece in pieces) for key in ("content", "thinking")}
    calls = [call for piece in pieces for call in piece.get("tool_calls") or ()]
    return events[-1] | {"message": {"role": "assistant", **texts, "tool_calls": calls}}
