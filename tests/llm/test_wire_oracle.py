"""The vendors' own SDKs judge our requests and the fake's replies."""

import json

import pytest
from pydantic import TypeAdapter

from reach_ci.config.models import Endpoint
from reach_ci.llm.wire import Prompt, Reply, wire_format
from reach_ci.review.prompt import ANSWER

PROMPT = Prompt("Be brief.", ("Hello", Reply("{}"), "Again"), ANSWER.schema)


def exchange(model, provider, **settings):
    import requests

    endpoint = Endpoint(provider=provider, model="m", base_url=model.url, api_key=model.key, max_tokens=9, **settings)
    wire = wire_format(endpoint)
    request = wire.request(endpoint, PROMPT, "schema")
    answer = requests.post(request.url, headers=request.headers, json=request.body, timeout=10)
    assert json.loads(wire.reply(endpoint, PROMPT, answer.json()).text)["findings"] == []
    return request, answer.json()


def assert_accepts(kind, body):
    """Validation drops unknown keys, so a body that comes back whole has none."""
    adapter = TypeAdapter(kind)
    assert json.loads(json.dumps(adapter.validate_python(body), default=list)) == body


@pytest.mark.parametrize("provider", ["openai", "azure"])
def test_chat_completions(model, provider):
    from openai.types.chat import ChatCompletion
    from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming

    request, reply = exchange(model, provider, temperature=0.5)
    assert_accepts(CompletionCreateParamsNonStreaming, request.body)
    assert request.body["response_format"]["json_schema"]["strict"]
    assert ChatCompletion.model_validate(reply).choices[0].finish_reason == "stop"


def test_anthropic_messages(model):
    import anthropic
    from anthropic.types.message_create_params import MessageCreateParamsNonStreaming

    request, reply = exchange(model, "anthropic")
    assert_accepts(MessageCreateParamsNonStreaming, request.body)
    assert anthropic.types.Message.model_validate(reply).stop_reason == "end_turn"
    assert request.headers["anthropic-version"] == anthropic.Anthropic(api_key="k").default_headers["anthropic-version"]


def test_ollama_chat(model):
    from ollama import ChatResponse, Options
    from ollama._types import ChatRequest

    request, reply = exchange(model, "ollama", temperature=0)
    known = ChatRequest.model_validate(request.body).model_dump(exclude_none=True)
    # The server has these two, and its SDK does not.
    assert known | {"truncate": False, "shift": False} == request.body
    assert request.body["options"].keys() <= Options.model_fields.keys()
    assert ChatResponse.model_validate(reply).done


@pytest.mark.parametrize(
    ("provider", "base_url", "url", "limit"),
    [
        ("openai", "", "https://api.openai.com/v1/chat/completions", "max_completion_tokens"),
        ("openai", "http://llm.example:8000", "http://llm.example:8000/v1/chat/completions", "max_tokens"),
        ("deepseek", "", "https://api.deepseek.com/chat/completions", "max_tokens"),
        ("azure", "https://r.example/", "https://r.example/openai/v1/chat/completions", "max_completion_tokens"),
        (
            "azure",
            "https://r.example/openai/deployments/d?api-version=1",
            "https://r.example/openai/deployments/d/chat/completions?api-version=1",
            "max_completion_tokens",
        ),
        ("anthropic", "https://proxy.example/v1", "https://proxy.example/v1/messages", "max_tokens"),
    ],
)
def test_addresses_and_the_name_of_the_token_limit(provider, base_url, url, limit):
    endpoint = Endpoint(provider=provider, model="m", base_url=base_url, max_tokens=9)
    request = wire_format(endpoint).request(endpoint, PROMPT, "schema")
    assert (request.url, request.body[limit]) == (url, 9)
