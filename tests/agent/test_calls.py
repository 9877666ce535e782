"""Consent, relevance, the record of attempts, and tools that block."""

import asyncio
import contextvars
import logging
import threading

import pytest

from reach_ci import Agent, RequireConfirmation, Tool, ToolRegistry, ToolSpec, tool
from reach_ci.agent.relevance import objection
from tests.fakes.model import call, calling, tools_of
from tests.support import github_token


def attempts(result):
    return [(each["tool"], each["failure"]) for each in result.trace if each["kind"] == "tool_call_attempt"]


@pytest.mark.parametrize("is_async", [False, True])
def test_a_yes_runs_the_callback_and_a_no_goes_back_to_the_model(try_call, is_async):
    entered, deleted = [], []

    def delete(name: str):
        def now():
            deleted.append(name)
            return "gone"

        async def soon():
            return now()

        entered.append(name)
        raise RequireConfirmation(f"Delete {name}?", soon if is_async else now)

    assert "the user said no" in try_call([delete], "delete", {"name": "a"}, confirm=lambda _: False)
    assert try_call([delete], "delete", {"name": "b"}, confirm=lambda question: question == "Delete b?") == "gone"
    assert (entered, deleted) == (["a", "b"], ["b"])


def test_nobody_is_asked_when_a_yes_cannot_work(try_call):
    def delete():
        raise RequireConfirmation("Delete?")

    asked = []
    assert ("a callback" in try_call([delete], "delete", {}, confirm=asked.append), asked) == (True, [])


@pytest.mark.parametrize(
    ("name", "description", "task", "is_related"),
    [
        ("wipe", "", "What is the weather?", False),
        ("wipe", "Erase what is on the disk.", "What is the weather?", False),
        ("get_user", "Use this tool to get a user", "Get the weather, please", False),
        ("wipe", "", "Start wiping", True),
        ("wipe", "Erase all disks", "Clean the disk", True),
        ("getWeather", "", "What is the weather?", True),
        ("list_directory", "", "Show the directories", True),
        ("stop", "", "It needs stopping", True),
        ("f", "", "Call f", True),
        ("wipe", "删除所有的文件", "今天的天气怎么样", False),
        ("weather", "查询城市的天气", "今天北京天气怎么样", True),
        ("weather", "", "查一下weather", True),
    ],
)
def test_keywords_come_from_the_name_and_the_description(name, description, task, is_related):
    assert (not objection(task, Tool(name, description, lambda: ""))) == is_related


def test_an_unrelated_tool_is_refused_and_the_model_chooses_again(here, model):
    wiped = []
    tools = [Tool("wipe", func=lambda: wiped.append(1)), Tool("weather", func=lambda: "sun " * 9000)]
    model.will(call("wipe"), call("weather"), call("read_result", id="r1"), "Sunny.")
    result = Agent(tools, strict_keyword_check=True).run("What is the weather?")
    assert (result, wiped) == ("Sunny.", [])
    assert attempts(result) == [("wipe", "business_error"), ("weather", None), ("read_result", None)]


def test_built_in_tools_that_read_fit_any_task_and_granted_ones_do_not(try_call):
    strict = {"strict_keyword_check": True, "allow": ["write"]}
    assert "Error" not in try_call(["files"], "list_directory", {}, **strict)
    assert "unrelated" in try_call(["files"], "write_file", {"path": "a", "content": "b"}, **strict)


def test_a_tool_spec_is_registered_described_and_held_to(here, model):
    def seats(room):
        return {"seats": {"small": 4, "odd": "many"}[room]}

    def of(**properties):
        return {"type": "object", "properties": properties, "required": list(properties)}

    registry = ToolRegistry()
    registry.register(
        ToolSpec(
            "seats", "Count seats", of(room={"type": "string"}), of(seats={"type": "integer"}), [LookupError], seats
        )
    )
    model.will(*(call("seats", room=room) for room in ("small", "attic", "odd")), call("seats"), "Done.")
    result = Agent(tool_registry=registry, retry_count=2).run("Count")
    kinds = [None, "business_error", "execution_error", "parameter_validation_error"]
    assert [kind for _, kind in attempts(result)] == kinds
    assert tools_of(model.requests[0].json)["seats"]["description"].endswith("May fail with: LookupError")


def test_each_attempt_is_in_the_trace_and_the_log(here, model, caplog):
    token, outcomes = github_token(), iter([0, 0, 1])

    @tool(retry=2)
    def flaky(key: str):
        return 1 / next(outcomes)

    broken = Tool("broken", func=lambda: 1 / 0, fallback=Tool("spare", func=lambda: "ok"))
    model.will(call("flaky", key=token), call("broken"), call("absent"), "Done.")
    with caplog.at_level(logging.DEBUG, "reach_ci"):
        result = Agent([flaky, broken], retry_interval=0).run("Go")
    crash = "execution_error"
    assert attempts(result) == [
        *[("flaky", crash), ("flaky", crash), ("flaky", None)],
        *[("broken", crash), ("spare", None), ("absent", "parameter_validation_error")],
    ]
    logged = [line for line in caplog.messages if "tool_call_attempt" in line]
    assert (len(logged), logged[1]) == (6, 'Turn 1: tool_call_attempt 2: flaky {"key": "[REDACTED]"} execution_error')
    assert token not in str(result.trace) + caplog.text


@pytest.mark.parametrize("has_begun", [False, True])
def test_an_async_tool_that_blocks_stalls_no_other(here, model, has_begun):
    begun, blocking, finished = threading.Event(), threading.Event(), threading.Event()

    async def block():
        await asyncio.to_thread(begun.wait, 20 * has_begun)
        blocking.set()
        return finished.wait(20)

    async def quick():
        begun.set()
        await asyncio.to_thread(blocking.wait, 20)
        finished.set()
        return "quick"

    start = quick if has_begun else lambda: blocking.wait(20) and quick()
    model.will(calling(("block", {}), ("quick", {})), "Done.")
    result = Agent([Tool(func=block, read_only=True), Tool("quick", func=start, read_only=True, timeout=4)]).run("Go")
    assert [each["text"] for each in result.trace if each["kind"] == "call"] == ["true", "quick"]


def test_async_tools_share_a_loop_and_see_the_callers_variables(here, model):
    user, seen = contextvars.ContextVar("user"), set()

    async def look():
        await asyncio.sleep(0.01)
        seen.add((asyncio.get_running_loop(), user.get()))

    user.set("ada")
    model.will(calling(("a", {}), ("b", {})), call("b"), "Done.")
    result = Agent([Tool(name, func=look, read_only=True) for name in "ab"]).run("Go")
    assert (attempts(result), [name for _, name in seen]) == ([("a", None), ("b", None), ("b", None)], ["ada"])


def test_a_missing_working_folder_is_made(here, try_call):
    assert "Error" not in try_call(["files"], "list_directory", {}, working_dir="work/space")
    assert (here.path / "work/space").is_dir()


@pytest.mark.parametrize("tool_format", ["openai", "anthropic", "responses"])
def test_a_call_left_in_the_text_is_made_and_the_conversation_goes_on(here, model, tool_format):
    written = "Which page?\n</think>\n<function=fetch><parameter=page>7</parameter></function>"
    model.will(call("fetch", page=1), written, call("fetch", page=2), "<think>Enough.</think>Done.")

    def fetch(page: int):
        return page * 6

    assert (Agent([fetch], tool_format=tool_format).run("Read"), "42" in model.heard[2]) == ("Done.", True)


def test_an_answer_of_the_wanted_shape_is_no_call_though_it_names_a_tool(here, model):
    schema = {"type": "object", "properties": {"tool": {"type": "string"}, "why": {"type": "string"}}}
    model.will({"tool": "wipe", "why": "full"})
    result = Agent([Tool("wipe", func=lambda: "")], output_schema=schema).run("Which would you use?")
    assert (result.data["tool"], attempts(result)) == ("wipe", [])
