"""Whatever a model sends, the task ends with a result or a clear error, and soon."""

import json
import resource
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_ci.llm import text_tools
from reach_ci.llm.wire import Reply
from tests.fakes.model import calling

SHAPES = [
    "a",
    " ",
    "/",
    "../",
    "a.",
    "*",
    "[",
    "`",
    "```{",
    "<think>",
    "<think></think>",
    '\\"',
    "<function=",
    "<tool_call>",
    "## Working Memory\n",
    "secret-",
    "\\",
]
PROGRAM = """
from reach_ci import Agent
options = {"max_tokens_per_task": 10**9, "tool_format": %r, "allow": ["write", "shell=true"]}
print(Agent(["files", "logs"], on_text=len, **options).run("Go").status)
"""


@pytest.mark.slow
@pytest.mark.parametrize("tool_format", ["openai", "text"])
def test_a_megabyte_in_any_place_is_dealt_with(here, serve, tool_format):
    from tests.fakes.model_wires import chat
    from tests.fakes.server import Response

    places = [("read_file", "path"), ("search_files", "text"), ("inspect_logs", "paths"), ("run_command", "command")]
    places += [("update_working_memory", "note"), ("read_file", "start_line")]
    lines = [shape * (2**20 // len(shape)) for shape in SHAPES]
    turns = iter([*((line, places[at % len(places) :][:2]) for at, line in enumerate(lines)), ("Done.", [])])

    def answer(request):
        line, chosen = next(turns)
        calls = [(f"c{at}", name, {key: line}) for at, (name, key) in enumerate(chosen)]
        if tool_format == "text":
            written = (
                f"<tool_call>{json.dumps({'name': name, 'arguments': given})}</tool_call>" for _, name, given in calls
            )
            line, calls = "".join([*written, line]), []
        return Response(chat(line, calls, "done", 10, 10))

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    env = here.env | {"AGENT_REACH_BASE_URL": serve(answer).url}
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM % tool_format], env=env, capture_output=True, text=True, preexec_fn=cap
    )
    assert (done.stdout, done.stderr[-500:]) == ("ok\n", "")


def test_past_a_hundred_calls_in_a_turn_the_rest_are_not_run(here, model):
    from reach_ci import Agent, Tool

    made = []
    model.will(calling(*(("note", {"n": n}) for n in range(150))), "Done.")
    Agent([Tool("note", func=lambda n: made.append(n))]).run("Go")
    assert (made, "at most 100" in model.heard[1]) == (list(range(100)), True)


PIECES = [
    "<tool_call>",
    "</tool_call>",
    "<tool_result",
    "<think>",
    "</think>",
    "```json\n",
    "```",
    "{",
    "}",
    "[",
    '"name"',
    ":",
    ",",
    '"f"',
    "null",
    " ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_is_an_answer_or_calls_with_names_of_text(text):
    reply = text_tools.with_calls(Reply(text), ["f"])
    assert reply.text == text or reply.calls
    assert all(isinstance(call.name, str) for call in reply.calls)
