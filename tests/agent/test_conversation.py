"""A conversation only grows, is cached where it will go on, and can be brought to an answer."""

import json
from itertools import count, pairwise

import pytest

from reach_ci import Agent, Tool, ToolRegistry, tool
from reach_ci.api import agent as api
from tests.fakes.model import Reply, call, error, prompt_of, tools_of
from tests.support import github_token

WIRES = ["anthropic", "openai", "responses", "ollama"]
NUMBER = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
SCHEMA_FIELDS = {"output_config", "response_format", "text", "format"}


@tool(read_only=True)
def fetch(page: int, size: int = 10):
    return f"page {page}: " + "word " * size


@pytest.fixture(params=WIRES)
def wire(request, here, model, monkeypatch):
    """The options of `Agent` for each wire format."""
    for name, value in model.env("openai" if request.param == "responses" else request.param).items():
        monkeypatch.setenv(name, value)
    return {"tool_format": "responses"} if request.param == "responses" else {}


@pytest.fixture
def look_ups(here, monkeypatch):
    """Runs a task whose tools are optional."""
    make = api.AgentTask
    monkeypatch.setattr(api, "AgentTask", lambda **fields: make(**fields, tools_are_optional=True))
    return lambda **options: Agent([fetch], output_schema=NUMBER, **options).run("Count")


def turns(body):
    return body.get("messages") or body["input"]


def restarts(model):
    """The requests that do not begin with the whole of the one before. Such a one holds no earlier reply."""
    found = []
    for at, (before, after) in enumerate(pairwise(each.json for each in model.requests), 1):
        assert (after.get("system"), after.get("tools")) == (before.get("system"), before.get("tools"))
        if turns(after)[: len(turns(before))] != turns(before):
            assert {each.get("role") for each in turns(after)} <= {"system", "user"}
            found.append(at)
    return found


def until_told_to_answer(size=10):
    pages = count()
    return lambda body: {"n": 5} if "answer now" in prompt_of(body) else call("fetch", page=next(pages), size=size)


def test_secrets_large_results_notes_and_complaints_only_add_to_it(wire, model):
    token = github_token()
    model.will(
        call("env"),
        call("fetch", page=1, size=4000),
        call("read_result", id="r1"),
        call("update_working_memory", note="The host is db-7"),
        Reply(f"It is {token}\n## Working Memory\nmore", calls=[("env", {})]),
        "Five.",
        {"n": 5},
    )
    agent = Agent([fetch, Tool("env", func=lambda: token)], output_schema=NUMBER, context_window=60_000, **wire)
    assert (agent.run("Count").data, restarts(model)) == ({"n": 5}, [])
    assert [prompt.count("not a defect") for prompt in model.prompts] == [0, *[1] * 6]


def test_a_fold_restarts_from_one_message_that_has_the_unread_result(wire, model):
    model.will(*(call("fetch", page=page, size=400) for page in range(20)), "Done.")
    result = Agent([fetch], max_iterations=30, max_task_context_tokens=6000, **wire).run("Read")
    assert (result, 1 < len(restarts(model)) < 6) == ("Done.", True)
    assert all(fetch(page, 400) in model.heard[page + 1] for page in range(20))


@pytest.mark.parametrize(
    "name", ["openai/gpt-6-luna", "azure/gpt-5.5-pro", "azure/our-gpt-4.1", "deepseek/deepseek-chat", "gemini/gemini-3"]
)
def test_each_model_is_asked_as_it_demands(here, model, monkeypatch, name):
    monkeypatch.setenv("AGENT_REACH_MODEL", name)
    model.will(call("fetch", page=1), "", "", "", "Five.", {"n": 5})
    assert Agent([fetch], output_schema=NUMBER).run("Count").data == {"n": 5}
    assert Agent(output_schema=NUMBER).run("Count").data == {"n": 5}


def test_the_fake_refuses_a_rewritten_past(here, model):
    import requests

    def send(system, *messages):
        body = {"model": "m", "max_tokens": 9, "system": system, "messages": messages}
        return requests.post(f"{model.url}/v1/messages", json=body, headers={"x-api-key": model.key}, timeout=10)

    first, other = {"role": "user", "content": "Hi"}, {"role": "user", "content": "Ho"}
    said = {"role": "assistant", "content": send("A", first).json()["content"]}
    answers = [send("A", first, said, other), send("B", first, said, other), send("A", other, said, other)]
    assert ["bound to a different conversation" in each.text for each in answers] == [False, True, True]
    model.violations.clear()


def test_a_tool_that_comes_late_takes_a_restart_and_one_that_goes_is_refused(here, model):
    class Gate(ToolRegistry):
        def get_available_tools(self, session=None):
            return [fetch] if session else [Tool("log_in", func=lambda: session.update(user="ada"))]

    model.will(call("log_in"), call("fetch", page=1), call("log_in"), "Done.")
    assert Agent(tool_registry=Gate(), tool_format="anthropic").run("Read") == "Done."
    assert [len(turns(each.json)) for each in model.requests] == [1, 1, 3, 5]
    assert ("page 1" in model.heard[2], 'no tool "log_in"' in model.heard[3]) == (True, True)


@pytest.mark.parametrize(
    "limit", [{"max_iterations": 4}, {"max_tokens_per_task": 4000}, {"max_task_context_tokens": 3000}]
)
def test_look_ups_end_in_an_answer_on_the_same_prefix(wire, model, look_ups, limit):
    model.will(until_told_to_answer(300))
    result = look_ups(**wire, **limit)
    *earlier, last = (each.json for each in model.requests)
    assert (result.status, result.data, restarts(model), list(tools_of(last))) == ("ok", {"n": 5}, [], ["fetch"])
    assert 1 < len(earlier) < limit.get("max_iterations", 8)
    assert result.usage["input_tokens"] < limit.get("max_tokens_per_task", 10**5)
    assert not any((SCHEMA_FIELDS | {"tool_choice"}) & each.keys() for each in earlier)
    assert SCHEMA_FIELDS & last.keys() and "cache_control" not in last
    assert last.get("tool_choice") in ("none", {"type": "none"}) or "options" in last


def test_a_model_that_circles_or_will_not_stop_is_asked_for_the_answer(model, look_ups):
    model.will(lambda body: {"n": 5} if "tool_choice" in body else call("fetch", page=1))
    assert look_ups().data == {"n": 5}
    model.will(call("fetch", page=1), call("fetch", page=2), {"n": 6}, call("fetch", page=3))
    assert look_ups(max_iterations=2).data == {"n": 6}
    assert "page 2" not in model.prompts[-1]
    assert look_ups(max_iterations=2).status == "max_iterations"


@pytest.mark.parametrize("refusal", ["smol does not support tools", "Bad request"])
@pytest.mark.parametrize("tool_format", [None, "openai", "text"])
def test_with_no_tool_calling_look_ups_become_one_plain_call(model, look_ups, refusal, tool_format):
    model.will(lambda body: error(400, refusal) if "tools" in body else {"n": 5})
    result = look_ups(tool_format=tool_format)
    plain = model.requests[-1]
    assert (result.data, result.usage["calls"], "response_format" in plain.json) == ({"n": 5}, 1, True)
    assert b"fetch" not in plain.body and len(model.requests) <= 2


def test_one_turn_is_one_plain_call(model, look_ups):
    model.will({"n": 5})
    assert (look_ups(max_iterations=1).data, "tools" in model.requests[0].json) == ({"n": 5}, False)


@pytest.mark.parametrize("field", ["response_format", "tool_choice"])
def test_a_server_that_refuses_how_the_answer_is_asked_for_still_gives_it(model, look_ups, field):
    script = until_told_to_answer()
    model.will(lambda body: error(400, f"{field} cannot be used here") if field in body else script(body))
    assert (look_ups(max_iterations=2).data, restarts(model)) == ({"n": 5}, [])


def test_look_ups_name_no_tool_that_is_not_there_and_tell_of_an_overflow(model, look_ups):
    model.will(call("fetch", page=1, size=9000), {"n": 5}, error(400, "prompt is too long"))
    assert not look_ups().overflowed
    assert "Shortened" in model.heard[1] and "read_result" not in json.dumps(model.requests[1].json)
    with pytest.raises(Exception, match="does not fit") as raised:
        look_ups()
    assert raised.value.partial.overflowed


def test_only_a_conversation_that_may_go_on_is_cached(wire, model):
    model.will(Reply("Done.", input_tokens=2000))
    usage = Agent([fetch], **wire).run("Read").usage
    Agent(**wire).run("Hi")
    route = model.requests[0].path.rpartition("/")[2]
    hints = [each.json.get("cache_control") or each.json.get("prompt_cache_options") for each in model.requests]
    wanted = {"messages": [{"type": "ephemeral"}, None], "chat": [None, None]}
    assert hints == wanted.get(route, [None, {"mode": "explicit"}])
    assert (usage["input_tokens"], usage["cached_tokens"]) == (2000, 0 if route == "chat" else 1000)


@pytest.mark.parametrize("words", ["Unknown parameter: '{}'", "Extra inputs are not permitted"])
@pytest.mark.parametrize(("tool_format", "field"), [("anthropic", "cache_control"), ("openai", "prompt_cache_options")])
def test_a_server_that_knows_no_caching_is_asked_without_from_then_on(here, model, tool_format, field, words):
    answers = iter(["Five.", {"n": 5}])
    model.will(lambda body: error(400, words.format(field)) if field in body else next(answers))
    agent = Agent([fetch] * (tool_format == "anthropic"), output_schema=NUMBER, tool_format=tool_format)
    assert (agent.run("Count").data, len(model.requests)) == ({"n": 5}, 3)
