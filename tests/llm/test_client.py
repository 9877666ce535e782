import time

import pytest

from tests.fakes.model import FakeModel, Reply, error
from tests.fakes.server import Response
from tests.support import github_token

ASK = """\
vars: {x: hi}
agents:
  ask: {type: llm, prompt: 'Say {{ x }}', %s}
workflow:
  steps: [{tool: ask, output_key: out}]
"""
SCHEMA = "output_schema: {type: object, properties: {n: {type: integer, minimum: 1}}, required: [n]}"
PROVIDERS = ["openai", "azure", "deepseek", "gemini", "anthropic", "ollama"]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_each_provider_gives_a_checked_answer_after_one_repair(folder, model, provider):
    model.will(Reply({"n": 0}, input_tokens=101), Reply('```json\n{"n": 2}\n```', input_tokens=150))
    outcome = folder.run(ASK % SCHEMA, env=model.env(provider))
    assert outcome.outputs == {"out": {"n": 2}}
    cache = {"cached_tokens": 0 if provider == "ollama" else 125, "cache_write_tokens": 0}
    assert outcome.json["usage"] == {"calls": 2, "input_tokens": 251, "output_tokens": 40, **cache}
    assert "minimum of 1" in model.prompts[1]
    assert "temperature" not in model.requests[0].body.decode()


@pytest.mark.parametrize("provider", ["openai", "anthropic", "ollama"])
@pytest.mark.parametrize(("reply", "message"), [(Reply("Hal", "cut"), "cut off"), (Reply(" "), "empty answer")])
def test_half_an_answer_is_a_failure(folder, model, provider, reply, message):
    model.will(reply)
    outcome = folder.run(ASK % "", env=model.env(provider))
    assert outcome.code == 1
    assert message in outcome.err


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_refusal_is_a_failure(folder, model, provider):
    model.will(Reply("I cannot help", "refused"))
    assert "refused to answer (I cannot help)" in folder.run(ASK % "", env=model.env(provider)).err


def test_a_server_without_schemas_is_asked_in_simpler_ways(folder, model):
    model.will(lambda body: error(400, "response_format is unavailable") if "response_format" in body else {"n": 1})
    assert folder.run(ASK % SCHEMA, env=model.env()).outputs == {"out": {"n": 1}}
    asked = [request.json.get("response_format", {}).get("type") for request in model.requests]
    assert asked == ["json_schema", "json_object", None]


def test_a_rate_limit_is_waited_out(folder, model):
    times = []

    def limited(_):
        times.append(time.monotonic())
        return error(429, "Slow down", {"Retry-After": 1}, code="rate_limit_exceeded") if len(times) == 1 else "ok"

    model.will(limited)
    assert folder.run(ASK % "", env=model.env()).outputs == {"out": "ok"}
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize(
    "response",
    [
        error(429, "Quota", type="insufficient_quota"),
        error(402, "Insufficient Balance"),
        error(429, "Cap", details={"error_code": "enforced_spend_limit_reached"}),
        Response([{"error": {"code": 400, "message": "API key not valid."}}], 400),
    ],
)
def test_billing_and_key_errors_stop_at_once(folder, model, response):
    model.will(response)
    outcome = folder.run(ASK % "retry: 3", env=model.env())
    assert (outcome.code, len(model.requests)) == (1, 1)


def test_an_outage_is_not_waited_out_however_long_it_says(folder, model):
    model.will(error(503, "Repairs", {"Retry-After": 100}))
    assert (folder.run(ASK % "", env=model.env()).code, len(model.requests)) == (1, 1)


def test_the_fallback_model_takes_over_with_its_own_key(folder, model, serve):
    second = serve(FakeModel())
    second.will("from the second")
    model.will(error(402, "No credit"))
    fallback = f"{{model: anthropic/b, base_url: '{second.url}', api_key: '${{SECOND}}'}}"
    folder.write({"agent_reach.yaml": f"llm:\n  fallback: {fallback}\n"})
    outcome = folder.run(ASK % "", env=model.env() | {"SECOND": second.key})
    assert outcome.outputs == {"out": "from the second"}
    assert "Falling back to anthropic/b" in outcome.err


def test_a_step_falls_back_to_a_tool_with_another_model(folder, model):
    model.will(lambda body: error(429, "Busy", {"Retry-After": 100}) if body["model"] == "scripted" else body["model"])
    recipe = (ASK % "fallback: other").replace("workflow", "  other: {type: llm, model: small, prompt: Hi}\nworkflow")
    assert folder.run(recipe, env=model.env()).outputs == {"out": "small"}


def test_the_deadline_holds_while_the_server_dribbles(folder, model):
    model.will(Response(stream=(time.sleep(0.1) or b"\n" for _ in range(1200))))
    outcome = folder.run(ASK % "timeout: 1", env=model.env("deepseek"))
    assert outcome.code == 1
    assert "timed out after 1 s" in outcome.err


def test_ollama_is_told_not_to_cut_and_a_full_window_is_noticed(folder, model):
    model.will(Reply("fine", input_tokens=16_384))
    outcome = folder.run(ASK % "", env=model.env("ollama"))
    body = model.requests[0].json
    assert (body["truncate"], body["shift"], body["options"]["num_ctx"]) == (False, False, 16_384)
    assert "does not fit the context window" in outcome.err


def test_a_prompt_cut_behind_the_chat_route_is_noticed(folder, model):
    model.will(Reply("fine", input_tokens=4096))
    assert "does not fit" in folder.run(ASK % "", "--var", "x=" + "word " * 9000, env=model.env()).err


def test_requests_are_redacted_and_the_mask_is_explained(folder, model):
    token = github_token()
    model.will("ok")
    folder.run(ASK % "", "--var", f"x={token} {model.key}", env=model.env())
    assert "Say [REDACTED] [REDACTED]" in model.prompts[0]
    assert "not a defect" in model.prompts[0]


def test_with_no_model_the_run_says_how_to_set_one_or_skips_the_step(folder):
    outcome = folder.run(ASK % "")
    assert outcome.code == 2
    assert "AGENT_REACH_MODEL" in outcome.err
    assert folder.run((ASK % "").replace("tool: ask", "tool: ask, when: '{{ has_model }}'")).code == 0
