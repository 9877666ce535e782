"""The ways in which single providers differ."""

import json

import pytest

from reach_ci.config.models import Endpoint
from reach_ci.core.http import HttpAnswer
from reach_ci.llm import anthropic, chat_completions, failures
from reach_ci.llm.wire import Prompt
from tests.fakes import model_wires
from tests.fakes.model import error
from tests.fakes.server import Response

ASK = "agents: {ask: {type: llm, prompt: Hi}}\nworkflow: {steps: [{tool: ask, output_key: out}]}"
GEMINI = Endpoint(provider="gemini", model="m")


def choice(reason, usage=None, **fields):
    return Response({"choices": [{"finish_reason": reason, **fields}], "usage": usage})


def failed(code):
    return Response({"status": "failed", "output": [], "error": {"code": code, "message": "It went wrong"}})


def claude(**fields):
    return model_wires.anthropic("Half", [], "done", 10, 10) | fields


def ask(folder, model, provider="openai", **settings):
    folder.write({"agent_reach.yaml": json.dumps({"llm": settings})})
    return folder.run(ASK, env=model.env(provider))


@pytest.mark.parametrize("fields", [{}, {"message": None}, {"message": {"content": "Half an"}}])
def test_a_filtered_answer_of_gemini_is_a_refusal(folder, model, fields):
    model.will(choice("content_filter: RECITATION", **fields))
    outcome = ask(folder, model, "gemini")
    assert (outcome.code, len(model.requests)) == (1, 1)
    assert "refused to answer (content_filter: RECITATION)" in outcome.err


def test_a_refusal_of_claude_shows_its_category_also_when_streamed(folder, model):
    ending = {"stop_reason": "refusal", "stop_details": {"category": "cyber", "explanation": "Not that"}}
    model.will(Response(claude(**ending)))
    assert "refused to answer (cyber: Not that)" in ask(folder, model, "anthropic").err
    body = anthropic.assemble([{"type": "message_delta", "delta": ending}])
    assert anthropic.reply(GEMINI, Prompt("", ["Hi"]), body).reason == "cyber: Not that"


def test_a_key_of_no_workspace_is_told_the_setting_and_then_works(folder, model):
    refusal = error(400, "The anthropic-workspace-id header is required")
    model.will(lambda _: model.requests[-1].headers.get("anthropic-workspace-id") or refusal)
    assert "Set llm.workspace_id" in ask(folder, model, "anthropic").err
    env = model.env("anthropic") | {"ANTHROPIC_WORKSPACE_ID": "wrkspc_1"}
    assert folder.run(ASK, env=env).outputs == {"out": "wrkspc_1"}
    assert ask(folder, model, "anthropic", workspace_id="wrkspc_2").outputs == {"out": "wrkspc_2"}


def test_the_pause_is_read_from_geminis_body_and_azures_header():
    info = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "41s"}
    body = [{"error": {"code": 429, "message": "Check your billing: input token count", "details": [info]}}]
    answers = [HttpAnswer(429, {}, json.dumps(body).encode()), HttpAnswer(429, {"retry-after-ms": "1500"}, b"{}")]
    errors = [failures.classify(GEMINI, answer) for answer in answers]
    assert [(each.retryable, each.retry_after) for each in errors] == [(True, 41), (True, 1.5)]


@pytest.mark.parametrize(
    ("spoilt", "tool_format"),
    [
        ("", None),
        ("<think>Hm.</think>", None),
        (choice("function_call_filter: MALFORMED_FUNCTION_CALL"), None),
        (choice("insufficient_system_resource", message={"content": "Half"}), None),
        (Response(claude(stop_reason="schema_enforcement_failed")), "anthropic"),
        (failed("server_error"), "responses"),
        (failed("rate_limit_exceeded"), "responses"),
    ],
)
def test_a_spoilt_answer_is_asked_for_again(folder, model, spoilt, tool_format):
    model.will(spoilt, "Whole")
    assert ask(folder, model, tool_format=tool_format).outputs == {"out": "Whole"}


@pytest.mark.parametrize(
    ("answer", "calls"), [("<think>Hm.", 3), (failed("server_error"), 3), (failed("invalid_prompt"), 1)]
)
def test_but_only_twice_and_the_settings_are_not_blamed(folder, model, answer, calls):
    model.will(answer)
    outcome = ask(folder, model, tool_format="responses")
    assert (outcome.code, len(model.requests)) == (1, calls)
    assert "max_tokens" not in outcome.err and "BASE_URL" not in outcome.err


@pytest.mark.parametrize(
    "refusal",
    [error(404, "This model is only supported in v1/responses"), error(400, "No", code="OperationNotSupported")],
)
def test_a_model_with_no_chat_route_is_asked_on_responses_and_not_under_its_deployment(folder, model, refusal):
    model.will(lambda body: refusal if "messages" in body else "Hello")
    env = model.env("azure") | {"AGENT_REACH_BASE_URL": f"{model.url}/openai/deployments/pro?api-version=1"}
    assert folder.run(ASK, env=env).outputs == {"out": "Hello"}
    last = model.requests[-1]
    assert (last.path, last.query, last.json["model"]) == ("/openai/v1/responses", {}, "pro")


def test_thinking_that_shows_only_in_the_total_is_counted(folder, model):
    usage = {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 905}
    model.will(choice("stop", usage, message={"content": "Hello"}))
    assert ask(folder, model, "gemini").json["usage"]["output_tokens"] == 805


def test_reads_and_writes_of_the_cache_are_counted_apart(folder, model):
    usage = {"input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 300, "output_tokens": 4}
    model.will(Response(claude(usage=usage)))
    counted = ask(folder, model, "anthropic").json["usage"]
    assert [counted[key] for key in ("input_tokens", "cached_tokens", "cache_write_tokens")] == [321, 20, 300]


def piece(arguments, name=None, **fields):
    return fields | {"function": {"arguments": arguments} | ({"name": name} if name else {})}


@pytest.mark.parametrize(
    "pieces",
    [
        [piece('{"n": 1}', "f", index=0, id="a"), piece('{"n": 2}', "f", index=0, id="b")],
        [piece('{"n": 1}', "f", index=0), piece('{"n": 2}', "f", index=0)],
        [piece("", "f", id="a"), piece('{"n": 1}'), piece('{"n"', "f", id="b"), piece(": 2}")],
        [
            piece("", "f", index=0, id="a"),
            piece("", "f", index=1, id="b"),
            piece('{"n": 1}', index=0),
            piece('{"n": 2}', index=1),
        ],
        [
            piece("", "f", index=0, id="a"),
            piece("", "f", index=0, id="b"),
            piece('{"n": 1}', index=0, id="a"),
            piece('{"n": 2}', index=0, id="b"),
        ],
        [
            piece('{"n"', "f", index=0, id="a"),
            piece(": 1}", "f", index=0, id="a"),
            piece('{"n": 2}', "f", index=1, id="a"),
        ],
    ],
)
def test_streamed_calls_stay_apart_however_they_are_numbered(pieces):
    choices = [*({"delta": {"tool_calls": [each]}} for each in pieces), {"finish_reason": "tool_calls"}]
    body = chat_completions.assemble([{"choices": [each]} for each in choices])
    calls = chat_completions.reply(GEMINI, Prompt("", ["Hi"]), body).calls
    assert [(call.name, call.arguments) for call in calls] == [("f", '{"n": 1}'), ("f", '{"n": 2}')]
