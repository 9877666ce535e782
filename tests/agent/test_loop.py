"""Guards, the context, hooks, threads and memory."""

import json
import logging
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_ci import Agent, Runner, Tool, ToolError, ToolRegistry, UsageError, run_recipe, tool
from reach_ci.agent.guards import near_equal
from reach_ci.agent.large_results import Shelf
from tests.fakes.model import Reply, call, calling, error, last_said, prompt_of
from tests.support import github_token


@tool
def fetch(page: int):
    return f"page {page}: " + "words " * 100


def endless(numbers=None):
    numbers = numbers or iter(range(10**6))
    return lambda body: call("fetch", page=next(numbers))


@pytest.mark.parametrize(
    ("limit", "status", "calls"),
    [({"max_iterations": 3}, "max_iterations", 3), ({"max_tokens_per_task": 1100}, "max_tokens", 3)],
)
def test_a_stopped_task_gives_what_it_has_and_says_so(here, model, limit, status, calls):
    model.will(endless())
    turns, ends = [], []
    result = Agent([fetch], on_iteration_end=turns.append, on_task_end=ends.append, **limit).run("Read on")
    assert (result.status, len(model.requests)) == (status, calls)
    assert result.startswith("The task is not finished") and "page 2: words" in result.summary
    assert [turn["iteration"] for turn in turns] == [1, 2, 3]
    assert [(end["status"], end["tokens_used"]) for end in ends] == [(status, turns[-1]["tokens_used"])]
    assert json.loads(json.dumps(result.trace))[-1]["kind"] == "note"
    assert pickle.loads(pickle.dumps(result)).status == status


def test_the_deadline_stops_a_slow_model(here, model):
    model.will(call("fetch", page=1), Reply("Late", delay=4))
    result = Agent([fetch], deadline=2).run("Read")
    assert (result.status, "page 1" in result) == ("deadline", True)


def test_three_calls_alike_bring_one_replan_and_then_the_end(here, model):
    asked = []
    search = Tool("search", func=lambda query: asked.append(query))
    alike = [call("search", query=text) for text in ("disk full error", "Disk full errors.", "error disk full")]
    model.will(*alike, call("search", query="inodes"), "Found it.")
    assert Agent([search]).run("Why?").status == "ok"
    assert ("replan" in model.heard[3], len(asked)) == (True, 3)
    model.will(alike[0])
    result = Agent([search]).run("Why?")
    assert (result.status, result.usage["calls"]) == ("loop", 4)


@pytest.mark.parametrize(
    ("one", "other"),
    [(1, 2), ("report_a.txt", "report_b.txt"), ("src/a/b", "src/a/b/c"), (".", ".."), ("page 1 of it", "page 2 of it")],
)
def test_moving_on_is_no_repeat(one, other):
    assert not near_equal({"x": one}, {"x": other})


def test_without_requery_a_failure_ends_the_task_and_later_calls_are_not_made(here, model):
    made = []
    executor = "executor: {max_steps: 5, requery_on_failure: false}\n"
    here.write(
        {"old.yaml": executor + "context: {max_task_context_tokens: 4000}\nrouting: {strict_keyword_check: true}"}
    )
    model.will(calling(("fetch", {}), ("note", {})))
    result = Runner.from_config(
        "old.yaml", registry=ToolRegistry([fetch, Tool("note", func=lambda: made.append(1))])
    ).run("Go")
    assert (result.status, made, len(model.requests)) == ("tool_failed", [], 1)


@pytest.mark.parametrize("tool_format", ["openai", "anthropic", "responses", "text"])
def test_two_hundred_turns_stay_in_the_window_and_keep_the_first_facts(here, model, tool_format):
    turn = iter(range(1000))

    def script(body):
        assert len(json.dumps(body)) < 4096 * 3
        number = next(turn)
        if number == 0:
            return calling(("door_code", {}), ("update_working_memory", {"note": "The host is db-7"}))
        if number < 199:
            return call("fetch", page=number)
        return " ".join(re.findall(r"code is \d+|## Working Memory\nThe host is \S+|Audit everything", prompt_of(body)))

    model.will(script)
    tools = [fetch, Tool("door_code", func=lambda: "The code is 4711")]
    options = {"max_iterations": 200, "max_tokens_per_task": 10**7, "context_window": 4096, "tool_format": tool_format}
    result = Agent(tools, **options).run("Audit everything")
    assert result == "Audit everything ## Working Memory\nThe host is db-7 code is 4711"
    assert all(f"page {number}: words" in model.heard[number + 1] for number in range(1, 199))


def test_what_was_folded_away_can_be_read_again(here, model):
    pages = [call("fetch", page=number) for number in range(40)]
    again = lambda body: call("read_result", id=re.search(r'page 20: .*id "(r\d+)"', last_said(body))[1])  # noqa: E731
    model.will(*pages, call("read_result", id="history", find="page 20:"), again, "Done.")
    Agent([fetch], max_iterations=50, max_task_context_tokens=2000).run("Read")
    assert "page 20:" not in model.prompts[40]
    assert model.heard[-1].endswith(fetch(20))


def test_a_large_result_is_shown_as_a_digest_with_pages(here, model):
    text = "".join(f"line {number}\n" for number in range(100_000))
    model.will(
        call("dump"), call("read_result", id="r1", page=2), call("read_result", id="r1", find="LINE 77777"), "Done."
    )
    Agent([Tool("dump", func=lambda: text)]).run("Read")
    _, digest, page, found = model.heard
    assert len(digest) < 7000 and "line 0\n" in digest and "line 99999" in digest and 'id "r1"' in digest
    assert page == f"[Page 2 of 91]\n{text[12_000:24_000]}"
    assert found.endswith("\nline 77777")


@given(st.text(min_size=1, max_size=2000), st.integers(4, 300))
def test_the_pages_add_up_to_the_result(text, size):
    shelf = Shelf(size)
    name = shelf.keep(text)
    last = int(re.match(r"\[Page 1 of (\d+)", shelf.read_result(name))[1])
    assert "".join(shelf.read_result(name, page + 1).partition("\n")[2] for page in range(last)) == text


def test_a_window_smaller_than_thought_is_learnt_from_the_refusal(here, model):
    numbers = iter(range(30))

    def script(body):
        if len(json.dumps(body)) > 9000:
            return error(400, "Too long", code="context_length_exceeded")
        return next((call("fetch", page=number) for number in numbers), "Done.")

    model.will(script)
    assert Agent([fetch], max_iterations=40).run("Read") == "Done."
    with pytest.raises(ToolError, match="does not fit"):
        Agent().run("word " * 3000)


def test_a_full_working_memory_says_how_to_rewrite_it(here, model):
    notes = [call("update_working_memory", note=note) for note in ("a " * 200, "b " * 200, "REPLACE\nshort")]
    model.will(*notes, calling(("fetch", {"page": 1}), text="## Working Memory\nwritten in passing"), "Done.")
    Agent([fetch], max_task_context_tokens=1500).run("Go")
    assert "REPLACE" in model.heard[2]
    assert "Go\n\n## Working Memory\nshort\nwritten in passing" in model.prompts[-1]


def test_an_answer_in_the_wrong_form_is_asked_for_once_more(here, model):
    agent = Agent(output_schema={"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]})
    model.will("Five.", '```json\n{"n": 5}\n```', "No.")
    assert agent.run("Count").data == {"n": 5}
    with pytest.raises(ToolError, match="wrong form"):
        agent.run("Count")


def test_one_agent_serves_many_threads_and_each_record_names_its_run(here, model, caplog):
    model.will(lambda body: last_said(body)[:8] if len(body["messages"]) > 1 else call("fetch", page=last_said(body)))
    agent = Agent([fetch])
    with caplog.at_level(logging.DEBUG, "reach_ci"), ThreadPoolExecutor(16) as pool:
        results = list(pool.map(agent.run, map(str, range(10, 42))))
    assert results == [f"page {number}:" for number in range(10, 42)]
    logged = {record.request_id: record.getMessage() for record in caplog.records if record.name == "reach_ci"}
    assert all(result.usage["calls"] == 2 and result in logged[result.request_id] for result in results)


def test_no_secret_reaches_the_model_the_trace_or_the_screen(here, model, capsys):
    token = github_token()
    model.will(call("env"), f"It is {token}")
    result = Agent([Tool("env", func=lambda: {"a": token, "b": model.key})], verbose=True).run(f"Find {token}")
    shown = capsys.readouterr().err
    everything = "".join([*(each.body.decode() for each in model.requests), result, json.dumps(result.trace), shown])
    assert ("Turn 1: env {} ->" in shown, token in everything, model.key in everything) == (True, False, False)


def test_saved_memories_and_lessons_reach_later_runs(here, model, try_call):
    token = github_token()
    assert "no tool" in try_call([fetch], "save_memory", {"key": "a", "value": "b"})
    try_call([], "save_memory", {"key": "backup host", "value": f"db-7 with {token}"}, memory=True)
    try_call([], "save_memory", {"key": "lunch", "value": "noon"}, memory=True)
    recalled = try_call([], "recall_memory", {"query": "Which HOST?"}, memory=True)
    assert recalled.partition("\n\n")[0] == "backup host: db-7 with [REDACTED]"
    assert try_call([], "recall_memory", {}, memory="another user") == "Nothing is saved about that."

    model.will(call("fetch", page=1), "Done.", "Start at page 9.", "Done.", error(400, "No"), "Done.")
    agent = Agent([fetch], reflect=True)
    assert [agent.run(task) for task in ("Read", "Read", "Other")] == ["Done."] * 3
    assert ["Start at page 9." in prompt for prompt in model.prompts[-4::2]] == [True, False]


def test_with_no_model_the_api_says_how_to_set_one(here, monkeypatch):
    monkeypatch.delenv("AGENT_REACH_MODEL")
    with pytest.raises(UsageError, match="set AGENT_REACH_MODEL"):
        Agent().run("Hi")


def test_run_recipe_gives_the_json_result_and_can_raise(here):
    from reach_ci import ReachError

    result = run_recipe("disk-check", vars={"paths": [here.path], "warn": 101, "critical": 101, "checks": "space"})
    assert (result.status, result["recipe"], len(result.report.data["mounts"])) == ("ok", "disk-check", 1)
    here.write({"bad.yaml": "agents: {no: {type: shell, command: 'false'}}\nworkflow: {steps: [{tool: no}]}"})
    failed = run_recipe(here.path / "bad.yaml")
    assert (failed.status, failed.steps[0].status, failed.usage.calls) == ("failed", "failed", 0)
    with pytest.raises(ReachError, match="exited with status 1"):
        run_recipe("bad.yaml", check=True)
    with pytest.raises(UsageError, match="disk-check"):
        run_recipe("disk-chek")


def test_one_call_many_times_in_one_turn_is_a_repeat_too(here, model):
    paid = []
    model.will(calling(*[("pay", {})] * 5), "Done.")
    Agent([Tool("pay", func=lambda: paid.append(1))]).run("Pay")
    assert (paid, "replan" in model.heard[1]) == ([], True)


def test_an_empty_answer_in_mid_task_gets_one_nudge(here, model):
    model.will(call("fetch", page=1), "", "Done.", call("fetch", page=1), "")
    assert Agent([fetch]).run("Read") == "Done."
    with pytest.raises(ToolError, match="empty answer"):
        Agent([fetch]).run("Read")
