"""Ollama's own API. Its chat-completions route cannot set the window, and cuts long prompts without a word."""

import msgspec
from msgspec import Struct

from reach_ci.config.models import Endpoint
from reach_ci.llm.wire import OutputMode, Prompt, Reply, Stop, WireRequest, bearer, given


class _Message(Struct):
    content: str = ""


class _Chat(Struct):
    message: _Message
    done: bool = True
    done_reason: str = "stop"
    prompt_eval_count: int = 0
    eval_count: int = 0


def output_modes(endpoint: Endpoint) -> list[OutputMode]:
    return ["schema", "json", "text"]


def request(endpoint: Endpoint, prompt: Prompt, mode: OutputMode) -> WireRequest:
    # Left to itself, a small model can repeat one phrase until the window is full.
    longest = endpoint.max_tokens or (endpoint.window or 0) // 2
    body = given(
        model=endpoint.model,
        messages=prompt.messages(with_system=True),
        stream=False,
        truncate=False,
        shift=False,
        format=prompt.schema and {"schema": prompt.schema, "json": "json", "text": None}[mode],
        options=given(num_ctx=endpoint.window, num_predict=longest, temperature=endpoint.temperature),
    )
    return WireRequest(f"{endpoint.url.removesuffix('/v1').removesuffix('/api')}/api/chat", bearer(endpoint), body)


def reply(endpoint: Endpoint, prompt: Prompt, body: bytes) -> Reply:
    chat = msgspec.json.decode(body, type=_Chat)
    stop: Stop = "cut" if chat.done_reason == "length" or not chat.done else "done"
    # A full window also betrays a server too old to know `truncate`.
    if endpoint.window and chat.prompt_eval_count + chat.eval_count >= endpoint.window:
        stop = "overflow"
    return Reply(chat.message.content, stop, chat.prompt_eval_count, chat.eval_count)
