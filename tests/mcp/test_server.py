"""The official SDK's client calls `agent-reach mcp`."""

import json
from contextlib import contextmanager

import pytest
from anyio.from_thread import start_blocking_portal

from reach_ci.redaction.credentials import MASK
from tests.mcp.test_client import is_running
from tests.store.support import gauge
from tests.support import COMMAND, github_token, made_up, wait_until

GREET = """
description: Greet someone
vars:
  who: {settable: true, description: Whom to greet}
  times: {default: 1, settable: true}
  word: Hello
  api_key: {}
agents: {sh: {type: shell, command: sh -c}}
workflow:
  steps:
    - tool: sh
      input: {args: ['echo "$0, $1 $2"; test $1 != nobody', "{{ word }}", "{{ who }}", "{{ api_key }}"]}
      output_key: said
report: {title: "{{ said }}"}
"""
HANG = "agents: {sh: {type: shell, command: \"sh -c 'echo $$ > pid; sleep 99'\"}}\nworkflow: {steps: [{tool: sh}]}"


class Editor:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client
        self.tools = {tool.name: tool for tool in portal.call(client.list_tools).tools}

    def call(self, name, /, **arguments):
        return self.portal.call(self.client.call_tool, name, arguments)

    def data(self, name, /, **arguments):
        result = self.call(name, **arguments)
        assert not result.is_error, result
        return result.structured_content

    def refusal(self, name, /, **arguments):
        result = self.call(name, **arguments)
        assert result.is_error, result
        return result.content[0].text


@contextmanager
def editor_of(folder, *arguments, mode="auto"):
    from mcp import Client, StdioServerParameters

    words = ["mcp", "--folder", str(folder.path), *map(str, arguments)]
    server = StdioServerParameters(command=COMMAND[0], args=words, env=folder.env, cwd=folder.home)
    client = Client(server, mode=mode, read_timeout_seconds=90)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Editor(portal, client)


def test_a_coding_agent_reviews_diagnoses_groups_and_reads_but_changes_nothing(repo, inbox, tmp_path):
    token, secret = github_token(), made_up(12, "abcdefgh")
    gauge(repo, *inbox.to(), level=90)
    repo.commit({"app.py": "x = 1\n"})
    logs = tmp_path / "logs"
    served = "".join(f"INFO served {secret} in {number} ms\n" for number in range(30))
    failed = f"using {token}\nFAILED tests/test_a.py::test_sum - assert 1 == 2\n"
    repo.write({"app.py": f"key = '{token}'\n", f"{logs}/app.log": served + failed, f"{tmp_path}/other.log": "x\n"})
    repo.write({f"{logs}/.env": "A=b\n"})
    repo.env["SHOP_PASSWORD"] = secret
    with editor_of(repo, "--read", logs) as editor:
        assert {tool.annotations.read_only_hint for tool in editor.tools.values()} == {True}
        review = editor.call("review")
        assert [each["path"] for each in review.structured_content["report"]["findings"]] == ["app.py"]
        assert "app.py" in review.content[0].text
        diagnosis = editor.data("diagnose_log", path=f"{logs}/app.log")
        assert diagnosis["report"]["data"]["tests"] == ["tests/test_a.py::test_sum"]
        grouped = editor.data("group_log", path=f"{logs}/app.log", limit=1)
        assert (grouped["groups"][0]["count"], grouped["left_out"]) == (30, 2)
        everything = json.dumps([review.model_dump(), diagnosis, grouped])
        assert token not in everything and secret not in everything

        assert [alert["title"] for alert in editor.data("list_alerts")["alerts"]] == ["main is at 90"]
        [run] = editor.data("list_runs")["runs"]
        assert editor.data("show_run", run_id=run["run_id"][:6])["report"]["findings"][0]["title"] == "main is at 90"

        assert "is outside" in editor.refusal("group_log", path="../other.log")
        assert "there is no file -" in editor.refusal("diagnose_log", path="-")
        assert "A=b" not in editor.refusal("diagnose_log", path=f"{logs}/.env")
        assert "wrong arguments" in editor.refusal("list_runs", limit=0)
        assert "there is no run" in editor.refusal("show_run", run_id="zz")
        assert 'did you mean "review"' in editor.refusal("reveiw")
    assert (len(inbox.taken), repo.git("status", "--short")) == (1, "M app.py")


def test_an_exposed_recipe_is_a_tool_whose_arguments_are_its_settable_vars(folder):
    folder.write({"greet.yaml": GREET, "hang.yaml": HANG})
    options = ("--expose", "greet.yaml", "--expose", "hang.yaml", "--var", f"api_key={made_up()}")
    with editor_of(folder, *options, mode="legacy") as editor:
        tool = editor.tools["greet"]
        assert (tool.description, tool.annotations.read_only_hint) == ("Greet someone", False)
        types = {name: each["type"] for name, each in tool.input_schema["properties"].items()}
        assert (types, tool.input_schema["required"]) == ({"times": "integer", "who": "string"}, ["who"])
        assert editor.data("greet", who="Ana")["report"]["title"] == f"Hello, Ana {MASK}"
        assert "not settable: word" in editor.refusal("greet", who="Ana", word="Bye")
        assert "exited with status 1" in editor.refusal("greet", who="nobody")

        pid = folder.path / "pid"
        for is_cancelled in (True, False):
            pid.write_text("")
            call = editor.portal.start_task_soon(editor.client.call_tool, "hang", {})
            wait_until(pid.read_text)
            if is_cancelled:
                call.cancel()
                wait_until(lambda: not is_running(int(pid.read_text())))
    wait_until(lambda: not is_running(int(pid.read_text())))


@pytest.mark.parametrize(
    ("name", "text", "cure"), [("greet", GREET, 'nothing supplies "api_key"'), ("review", HANG, "rename")]
)
def test_a_recipe_that_cannot_be_offered_is_refused_at_the_start(folder, name, text, cure):
    folder.write({f"{name}.yaml": text})
    outcome = folder.reach("mcp", "--expose", f"{name}.yaml")
    assert (outcome.code, outcome.out, cure in outcome.err) == (2, "", True)
