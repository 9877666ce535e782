"""Chat completions, as OpenAI, Azure, DeepSeek, Gemini, vLLM and llama.cpp speak them."""

from typing import Annotated, Any
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from reach_ci.config.models import Endpoint
from reach_ci.llm.schemas import closed, requires_everything
from reach_ci.llm.wire import OutputMode, Prompt, Reply, Stop, WireRequest, bearer, given

_STOPS: dict[str | None, Stop] = {"length": "cut", "content_filter": "refused", "insufficient_system_resource": "cut"}


class _Part(Struct):
    text: str = ""


class _Message(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None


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


def request(endpoint: Endpoint, prompt: Prompt, mode: OutputMode) -> WireRequest:
    # OpenAI's reasoning models refuse max_tokens, and most other servers know nothing else.
    at_openai = endpoint.provider == "azure" or urlsplit(endpoint.url).hostname == "api.openai.com"
    body = given(
        model=endpoint.model,
        messages=prompt.messages(with_system=True),
        temperature=endpoint.temperature,
        response_format=_response_format(prompt.schema, mode),
        **{"max_completion_tokens" if at_openai else "max_tokens": endpoint.max_tokens},
    )
    headers = {"api-key": endpoint.api_key} if endpoint.provider == "azure" else bearer(endpoint)
    return WireRequest(_url(endpoint), headers, body)


def _url(endpoint: Endpoint) -> str:
    parts = urlsplit(endpoint.url)
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    if not path and endpoint.provider in ("azure", "openai"):
        path = "/openai/v1" if endpoint.provider == "azure" else "/v1"
    return parts._replace(path=f"{path}/chat/completions").geturl()


def _response_format(schema: dict[str, Any] | None, mode: OutputMode) -> dict[str, Any] | None:
    if schema is None or mode == "text" or schema.get("type") != "object":
        return None
    if mode == "json":
        return {"type": "json_object"}
    strict = closed(schema)
    if strict and requires_everything(strict):
        return {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": strict}}
    return {"type": "json_schema", "json_schema": {"name": "answer", "strict": False, "schema": schema}}


def reply(endpoint: Endpoint, prompt: Prompt, body: bytes) -> Reply:
    completion = msgspec.json.decode(body, type=_Completion)
    choice, usage = completion.choices[0], completion.usage or _Usage()
    content = choice.message.content or ""
    text = content if isinstance(content, str) else "".join(part.text for part in content)
    stop = "refused" if choice.message.refusal else _STOPS.get(choice.finish_reason, "done")
    read = usage.prompt_tokens or 0
    # Ollama's /v1 cuts a long prompt and answers 200. The only sign is a count equal to its window.
    if read in (2048, 4096, 8192, 16384, 32768) and prompt.size > read * 5:
        stop = "overflow"
    return Reply(choice.message.refusal or text, stop, read, usage.completion_tokens or 0)
