"""Carry a request to a model: over HTTP, or through the caller's own OpenAI or Anthropic client."""

import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from reach_ci.config.models import Endpoint
from reach_ci.core import http
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ToolError, UsageError
from reach_ci.llm.wire import Json, WireRequest

OnEvent = Callable[[Json], None]
Transport = Callable[[WireRequest, Deadline, OnEvent], http.HttpAnswer]


def over_http(request: WireRequest, deadline: Deadline, on_event: OnEvent) -> http.HttpAnswer:
    unfinished = b""

    def on_block(block: bytes) -> None:
        """Server-sent events and Ollama's lines both hold one JSON object to a line."""
        nonlocal unfinished
        *lines, unfinished = (unfinished + block).split(b"\n")
        for line in lines:
            with suppress(msgspec.DecodeError):
                on_event(msgspec.json.decode(line.removeprefix(b"data:"), type=Json))

    return http.send(
        "POST",
        request.url,
        deadline,
        headers=request.headers | {"Content-Type": "application/json"},
        on_block=on_block if request.body.get("stream") else None,
        data=_encoded(request.body),
        allow_redirects=False,
    )


def _encoded(body: Json) -> bytes:
    try:
        return msgspec.json.encode(body)
    except UnicodeEncodeError:  # A model's own message may hold half a character, and goes back as it came.
        return json.dumps(body, default=msgspec.structs.asdict).encode()


class SdkClient:
    """The client keeps its address, key and proxy. Its own retries are off, since they would multiply ours."""

    def __init__(self, client: Any) -> None:
        if not (hasattr(client, "chat") or hasattr(client, "messages")):
            raise UsageError(f"model_client is a {type(client).__name__}; pass an OpenAI or an Anthropic client")
        if inspect.iscoroutinefunction(getattr(client, "close", None)):
            name = type(client).__name__
            raise UsageError(f"model_client is an {name}, which needs an event loop; pass {name.removeprefix('Async')}")
        self._client = client.with_options(max_retries=0) if hasattr(client, "with_options") else client

    def endpoint(self, model: str, **settings: Any) -> Endpoint:
        client = self._client
        return Endpoint(
            provider="openai" if hasattr(client, "chat") else "anthropic",
            model=model,
            base_url=str(getattr(client, "base_url", "http://client")),
            api_key=str(getattr(client, "api_key", None) or ""),
            **settings,
        )

    def __call__(self, request: WireRequest, deadline: Deadline, on_event: OnEvent) -> http.HttpAnswer:
        client, body = self._client, json.loads(_encoded(request.body))
        route = request.url.partition("?")[0].rpartition("/")[2]
        api = client.chat.completions if route == "completions" else getattr(client, route)
        # An SDK refuses an argument that it has dropped, or does not know yet.
        unknown = ("cache_control", "prompt_cache_options", *["temperature"] * (route == "messages"))
        if extra := {name: body.pop(name) for name in unknown if name in body}:
            body["extra_body"] = extra
        if "temperature" in extra:
            body["extra_headers"] = {"anthropic-version": request.headers["anthropic-version"]}

        def exchange() -> http.HttpAnswer:
            answer = api.create(**body, timeout=deadline.remaining + 1)
            if not body.get("stream"):
                return http.HttpAnswer(200, {}, json.dumps(_plain(answer), default=vars).encode())
            for event in answer:
                deadline.check()
                on_event(_plain(event))
            return http.HttpAnswer(200, {}, b"")

        def explained() -> http.HttpAnswer:
            try:
                return exchange()
            except Exception as error:
                deadline.check()
                if (response := getattr(error, "response", None)) is not None and response.status_code != 200:
                    return http.HttpAnswer(response.status_code, response.headers, response.content)
                is_api_error = hasattr(error, "request")
                raise ToolError(
                    f"model_client raised {type(error).__name__}: {error}", retryable=is_api_error
                ) from None

        return deadline.wait_for(explained)


def _plain(record: Any) -> Any:
    return record.to_dict(mode="json", warnings=False) if hasattr(record, "to_dict") else record
