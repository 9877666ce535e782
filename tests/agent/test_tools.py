"""Schemas, the three kinds of failure, consent and the registry."""

import asyncio
import contextvars
import datetime
import enum
import functools
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from reach_ci import Agent, RequireConfirmation, Schema, Tool, ToolError, ToolRegistry, UsageError, tool
from reach_ci.agent.coerce_arguments import fitted
from tests.fakes.model import call, calling, tools_of
from tests.support import github_token


class Colour(enum.Enum):
    RED = "red"


@dataclass
class Size:
    width: int


class Owner(BaseModel):
    age: int


@tool
def order(
    count: Annotated[int, "How many"],
    size: Size | None = None,
    colour: Colour = Colour.RED,
    speed: Literal["slow", "fast"] = "slow",
    day: datetime.date | None = None,
    file: Path | None = None,
    owner: Owner | None = None,
    tags: list[str] = (),
):
    """Order something.

    Args:
        size: Its measures,
            in centimetres
        speed (str): How it is sent
    """
    return repr((count, size, colour, speed, day, file, owner, tags))


def test_hints_and_the_docstring_make_the_schema_and_the_function_stays_callable(try_call, model):
    arguments = {"count": "5", "size": '{"width": 2.0}', "day": "2027-01-02", "file": "a", "owner": {"age": "3"}}
    heard = try_call([order], "order", arguments | {"speed": None, "tags": [7]})
    assert heard == order(5, Size(2), Colour.RED, "slow", datetime.date(2027, 1, 2), Path("a"), Owner(age=3), ["7"])
    offered = tools_of(model.requests[0].json)["order"]
    properties = offered["parameters"]["properties"]
    assert (offered["description"], offered["parameters"]["required"]) == ("Order something.", ["count"])
    said = [properties[name]["description"] for name in ("count", "size", "speed")]
    assert said == ["How many", "Its measures, in centimetres", "How it is sent"]


SEARCHES = [
    Tool(
        "search",
        "Search",
        lambda query, top_k: [query, top_k],
        {"query": {"type": "string"}, "top_k": {"type": "integer", "default": 5}},
    ),
    Tool(
        name="search",
        handler=lambda args: [args["query"], args["top_k"]],
        args_schema=Schema.from_json_schema(
            {
                "type": "object",
                "properties": {"query": {"type": "string"}, "top_k": {"type": "integer", "default": 5}},
                "required": ["query"],
            }
        ),
    ),
]


@tool(name="search")
def hinted(query: str, top_k: int = 5):
    return [query, top_k]


@pytest.mark.parametrize("search", [*SEARCHES, hinted])
def test_every_form_of_tool_is_strict_in_the_same_way(try_call, search):
    assert try_call([search], "search", {"query": "a"}) == '["a", 5]'
    assert try_call([search], "search", {"query": 12, "top_k": "7"}) == '["12", 7]'
    assert 'unknown argument "topk"; did you mean "top_k"?' in try_call([search], "search", {"query": "a", "topk": 1})
    for wrong in ({}, {"query": "a", "top_k": "5.5"}, {"query": "a", "top_k": True}, '{"query": ', "[1]"):
        assert try_call([search], "search", wrong).startswith("Error (parameter_validation_error)")


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=3),
    max_leaves=5,
)


@given(
    JSON | st.from_regex(r"\A-?\d{1,25}(\.\d{1,20})?(e\d{1,3})?\Z"), st.sampled_from(["integer", "number", "string"])
)
def test_a_conversion_never_loses_anything(value, kind):
    from decimal import Decimal

    result = fitted(value, {"type": kind}, {})
    assert result == value or Decimal(str(result)) == Decimal(str(value))


def test_each_kind_of_failure_is_told_apart_and_holds_no_secret(try_call):
    token = github_token()

    def book(room: str):
        if room == "crash":
            raise OSError(f"no route with {token}")
        if room == "full":
            raise ToolError("the room is taken")
        return {"error": "no such room"} if room == "none" else {"seats": "many"}

    booking = Tool(func=book, output_schema={"type": "object", "properties": {"seats": {"type": "integer"}}})
    heard = [try_call([booking], "book", {"room": room}) for room in ("crash", "full", "none", "odd")]
    assert heard[0].startswith("Error (execution_error): book raised OSError: no route with [REDACTED]")
    assert heard[1].startswith("Error (business_error): the room is taken.")
    assert heard[2].startswith("Error (business_error): no such room.")
    assert "breaks its output schema" in heard[3]
    assert '"seats"' in booking.signature.description
    assert 'did you mean "book"' in try_call([booking], "books", {})


def test_each_kind_has_its_own_fallback_hook(try_call):
    def primary(room: int):
        raise ToolError("it is taken") if room == 2 else ConnectionError("down")

    def backup(room: int):
        return f"booked {room}"

    hooks = {
        "on_parameter_error": lambda failure: {"room": int(failure.arguments["room"].lstrip("#"))},
        "on_execution_error": lambda failure: "backup",
        "on_business_error": lambda failure: "Room 3 is free",
    }
    assert (
        try_call([primary, backup], "primary", {"room": "#1"}, **hooks)
        == "primary failed, so backup was used: booked 1"
    )
    assert "it is taken. Room 3 is free." in try_call([primary, backup], "primary", {"room": 2}, **hooks)
    assert try_call([Tool(func=primary, fallback=Tool(func=backup))], "primary", {"room": 1}).endswith("booked 1")


def test_a_crash_is_retried_as_set_and_a_refusal_is_not(try_call):
    tries = []

    def flaky(refuse: bool):
        tries.append(refuse)
        if refuse or len(tries) < 3:
            raise ToolError("no") if refuse else OSError("down")
        return "up"

    assert try_call([flaky], "flaky", {"refuse": "False"}, retry_count=2, retry_interval=0) == "up"
    try_call([flaky], "flaky", {"refuse": True}, retry_count=2, retry_interval=0)
    assert tries == [False, False, False, True]


def test_sync_and_async_tools_time_out_and_a_coroutine_is_cancelled(try_call):
    release, cancelled = threading.Event(), threading.Event()

    async def wait(seconds: float):
        try:
            await asyncio.sleep(seconds)
        except asyncio.CancelledError:
            cancelled.set()
            raise
        return "slept"

    assert try_call([wait], "wait", {"seconds": 0}) == "slept"
    assert "timed out after 0.3 s" in try_call([wait], "wait", {"seconds": 60}, tool_timeout=0.3)
    assert cancelled.wait(10)
    assert "may have taken effect" in try_call([Tool("hang", func=lambda: release.wait(), timeout=0.1)], "hang", {})
    release.set()


def test_read_only_calls_run_together_and_others_in_their_turn(here, model):
    meeting, seen, user = threading.Barrier(3, timeout=20), [], contextvars.ContextVar("user")
    look = Tool("look", func=lambda n: seen.append((meeting.wait() * 0, user.get())), read_only=True)
    change = Tool("change", func=lambda: seen.append(len(seen)))
    looks = [("look", {"n": n}) for n in range(3)]
    model.will(calling(*looks, ("change", {}), ("change", {}), *looks), "Done.")
    user.set("ada")
    Agent([look, change]).run("Go")
    assert seen == [(0, "ada")] * 3 + [3, 4] + [(0, "ada")] * 3


def test_consent_comes_from_the_user_alone(try_call, model):
    deleted, asked = [], []

    def delete(name: str, confirmed: bool = False):
        if not confirmed:
            raise RequireConfirmation(f"Delete {name}?")
        deleted.append(name)

    assert "nobody is there" in try_call([delete], "delete", {"name": "a"})
    assert "confirmed" not in tools_of(model.requests[0].json)["delete"]["parameters"]["properties"]
    assert "unknown argument" in try_call([delete], "delete", {"name": "b", "confirmed": True})
    declared = Tool(func=delete, parameters={"name": "string", "confirmed": {"type": "boolean", "default": False}})
    assert "nobody is there" in try_call([declared], "delete", {"name": "b", "confirmed": True})
    assert "the user said no" in try_call([delete], "delete", {"name": "c"}, confirm=asked.append)
    try_call([delete], "delete", {"name": "d"}, confirm=lambda question: True)
    assert (deleted, asked) == (["d"], ["Delete c?"])


def test_a_tool_that_is_not_available_cannot_be_called_even_if_it_was_a_moment_ago(here, model):
    class ByRole(ToolRegistry):
        def get_available_tools(self, session):
            return [each for each in super().get_available_tools(session) if each.name != "wipe" or session["admin"]]

    session, wiped, registry = {"admin": True}, [], ByRole()
    registry.register(Tool("wipe", func=lambda: wiped.append(1)))
    registry.register(Tool("log_out", func=lambda: session.update(admin=False)))
    model.will(calling(("log_out", {}), ("wipe", {})), "Done.")
    Agent(tool_registry=registry).run("Go", session)
    assert (wiped, 'no tool "wipe" is available' in model.heard[-1]) == ([], True)


def test_tools_are_loaded_by_group(here, model):
    registry = ToolRegistry(Tool(name, func=lambda: "", group=name[:-1]) for name in ("mail1", "mail2", "bank1"))
    model.will(call("bank1"), "Done.")
    Agent(["files"], tool_registry=registry, groups=["mail"]).run("Go")
    files = {"read_file", "list_directory", "search_files"}
    assert tools_of(model.requests[0].json).keys() == files | {"mail1", "mail2", "update_working_memory", "read_result"}
    assert "no tool" in model.heard[-1]


def test_the_strict_keyword_check_wants_the_task_to_mention_a_keyword(here, model):
    mail = Tool("mail", func=lambda: "sent", keywords=["Mail", "邮件"])
    for task, strict in [("Blackmail them", True), ("Mailing list", True), ("发邮件", True), ("Hello", False)]:
        model.will(call("mail"), "Done.")
        Agent([mail], strict_keyword_check=strict).run(task)
    assert [text == "sent" for text in model.heard[1::2]] == [False, True, True, True]


def test_a_method_can_be_a_tool(try_call):
    class Counter:
        total = 1

        @tool
        def add(self, n: int):
            return self.total + n

    assert (try_call([Counter().add], "add", {"n": 2}), Counter().add(3)) == ("3", 4)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Tool("a b", func=print), "cannot be a tool's name"),
        (lambda: Tool("a"), "has no function"),
        (lambda: Tool("a", func=print, parameters={"x": {"type": "text"}}), "no JSON Schema"),
        (lambda: Agent([hinted, SEARCHES[0]]), "already a tool"),
        (lambda: Agent(["file"]), 'did you mean "files"'),
        (lambda: Agent(max_iteration=3), 'did you mean "max_iterations"'),
        (lambda: Agent(max_iterations=0), "max_iterations"),
    ],
)
def test_a_mistake_in_the_set_up_is_named_at_once(make, words):
    with pytest.raises(UsageError, match=words):
        make()


async def refuse(question):
    return False


@pytest.mark.parametrize("confirm", [refuse, lambda question: "n", lambda question: question])
def test_only_a_plain_yes_is_consent(try_call, confirm):
    def delete(confirmed=False):
        if not confirmed:
            raise RequireConfirmation("Delete?")

    assert "the user said no" in try_call([delete], "delete", {}, confirm=confirm)


def test_an_async_tool_that_exits_harms_no_other(try_call):
    async def leave(code: int):
        return sys.exit(code) if code else "stayed"

    assert "SystemExit(3)" in try_call([leave], "leave", {"code": 3})
    assert try_call([leave], "leave", {"code": 0}) == "stayed"


def test_functions_as_people_write_them(try_call):
    class Local(enum.Enum):
        ONE = 1

    def find(query: "str", kind: "Local" = Local.ONE, top_k=2, db="any") -> "Unknown":  # noqa: F821
        yield from (query, kind.name, top_k, db)

    partly = Tool(func=find, parameters={"top_k": {"type": "integer", "default": 5}})
    assert try_call([partly], "find", {"query": "a"}) == '["a", "ONE", 5, "any"]'
    bound = Tool("find", func=functools.partial(find, db="mine"))
    assert try_call([bound], "find", {"query": "a", "kind": "1"}) == '["a", "ONE", 2, "mine"]'
    assert 'unknown argument "db"' in try_call([bound], "find", {"query": "a", "db": "other"})


def test_a_tool_that_the_registry_hides_is_no_fallback(try_call):
    class Hiding(ToolRegistry):
        def __init__(self):
            self.hidden = "admin"

        def get_available_tools(self, session):
            return [each for each in super().get_available_tools(session) if each.name != self.hidden]

    registry = Hiding()
    admin = registry.register(Tool("admin", func=lambda: "ran"))
    registry.register(Tool("first", func=lambda: 1 / 0, fallback=admin))
    for hook in (None, lambda failure: admin):
        assert try_call([], "first", {}, tool_registry=registry, on_execution_error=hook).startswith("Error")


def test_the_typed_options_are_the_real_ones():
    from reach_ci.agent.task import Hooks
    from reach_ci.api.agent_options import AgentOptions
    from reach_ci.config.schema import AgentSection

    assert {*Hooks.__struct_fields__, *AgentSection.__struct_fields__} <= AgentOptions.__annotations__.keys()


def test_a_yes_to_one_tool_is_no_yes_to_its_fallback(try_call):
    asked, done = [], []

    def action(name):
        def act(confirmed=False):
            if not confirmed:
                raise RequireConfirmation(name)
            done.append(name)
            return 1 / (name == "erase")

        return act

    gentle = Tool("move", func=action("move"), fallback=Tool("erase", func=action("erase")))
    assert "said no" in try_call([gentle], "move", {}, confirm=lambda question: question == "move")
    heard = try_call([gentle], "move", {}, confirm=lambda question: asked.append(question) or True)
    assert (done, asked, heard) == (["move", "move", "erase"], ["move", "erase"], "move failed, so erase was used: 1.0")
