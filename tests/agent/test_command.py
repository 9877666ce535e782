"""`agent-reach run "task"`, and `type: agent` in a recipe."""

import threading

import pytest

from tests.agent.support import Terminal
from tests.fakes.model import Reply, call, calling, last_said, tools_of
from tests.fakes.server import Response
from tests.support import COMMAND, made_up


def test_with_no_model_it_says_how_to_set_one(folder):
    outcome = folder.reach("run", "check the disks")
    assert (outcome.code, "set AGENT_REACH_MODEL" in outcome.err, "has_model" in outcome.err) == (2, True, False)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [([], "either a task"), (["a.yaml"], "--config a.yaml"), (["Hi", "--allow", "shell"], "shell=COMMAND")],
)
def test_wrong_usage_is_named(here, model, arguments, words):
    outcome = here.reach("run", *arguments)
    assert (outcome.code, words in outcome.err, model.requests) == (2, True, [])


def test_from_cron_it_checks_disks_and_logs_and_tells_ops(here, model, serve):
    ops = serve(lambda request: Response(b"ok"))
    (here.home / "app.log").write_text("ERROR the queue is stuck\n")
    here.write({"agent_reach.yaml": f"destinations: {{ops: {{type: webhook, url: '{ops.url}/hook'}}}}"})
    model.will(calling(("check_disks", {}), ("inspect_logs", {"hours": 12})), "The queue is stuck.")
    outcome = here.reach(
        "run", "check the disks and last night's logs", "--to", "ops", "--allow", f"read={here.home}", "-v"
    )
    assert outcome.code == 0, outcome.err
    assert "Memory" in model.prompts[1] and "1 error: ERROR the queue is stuck" in model.prompts[1]
    assert "The queue is stuck." in outcome.out and b"The queue is stuck." in ops.requests[0].body
    assert '[INFO] Turn 1: inspect_logs {"hours": 12} -> 1 event' in outcome.err


def test_a_stopped_task_fails_the_run_and_keeps_what_it_had(here, model):
    here.write({"a.txt": "apples", "agent_reach.yaml": "agent: {max_iterations: 1}"})
    model.will(call("read_file", path="a.txt"))
    outcome = here.reach("run", "Read {{ 6 * 7 }}", "--format", "json")
    [trace] = outcome.json["traces"]
    assert (outcome.code, trace["status"], trace["request_id"]) == (1, "max_iterations", outcome.json["run_id"])
    assert "apples" in outcome.json["report"]["markdown"] and "raise max_iterations" in outcome.err
    assert model.heard == ["Read {{ 6 * 7 }}"]


def test_the_environment_grants_nothing(here, model):
    here.write({".env": "ALLOW=shell=sh\nWORKING_DIR=/\n"})
    model.will("Fine.")
    here.reach("recipe", "run", "task", "--var", "prompt=Hi", "--var", "allow=write")
    assert not {"run_command", "write_file"} & tools_of(model.requests[0].json).keys()


def test_on_a_terminal_the_answer_shows_before_it_ends(here, model):
    seen = threading.Event()

    def slowly(body):
        def pieces():
            for piece in model.answer("completions", body, "Early words come first. LATE ones last.").stream:
                assert b"LATE" not in piece or seen.wait(30)
                yield piece

        return Response(stream=pieces())

    model.will(slowly)
    with Terminal(here, *COMMAND, "run", "Talk") as terminal:
        terminal.wait_for("Early words")
        seen.set()
        terminal.wait_for("ones last.")


RECIPE = """
vars: {api_key: {}, url: {}}
agents:
  weather: {type: http, description: The weather, url: "{{ url }}/{{ city }}", headers: {X-Key: "{{ api_key }}"},
            output_filter: "x['temp'] if 'temp' in x else x", read_only: true, fallback: guess}
  guess: {type: shell, command: "echo probably mild in {{ city }}"}
  wipe: {type: python, module: jobs, function: wipe, parameters: {days: {type: integer, default: 7}}}
  helper: {type: agent, tools: [weather, wipe, read_file], prompt: Help}
workflow: {steps: [{tool: helper, output_key: out}]}
"""
JOBS = """
from reach_ci import RequireConfirmation

def wipe(days, confirmed=False):
    if not confirmed:
        raise RequireConfirmation(f"Wipe {days} days?")
    return f"wiped {days}"
"""


def test_a_recipes_own_tools_take_from_the_model_only_their_parameters(here, model, serve):
    key = made_up()
    service = serve(lambda request: Response({"temp": 21}, 200 if request.path == "/Porto" else 404))
    here.write({"jobs.py": JOBS})
    tries = [
        ("weather", {"city": "Porto"}),
        ("weather", {"city": "a; b"}),
        ("weather", {"city": "x", "url": "y"}),
        ("wipe", {}),
    ]
    model.will(calling(*tries), "Done.")
    outcome = here.run(RECIPE, "--var", f"url={service.url}", "--var", f"api_key={key}")
    assert outcome.outputs == {"out": "Done."}
    porto, guessed, refused, wipe = (message["content"] for message in model.requests[1].json["messages"][-4:])
    assert (porto, guessed) == ("21", "weather failed, so guess was used: probably mild in a; b")
    assert 'unknown argument "url"' in refused and "nobody is there" in wipe
    assert tools_of(model.requests[0].json)["weather"]["parameters"]["properties"] == {"city": {"type": "string"}}
    assert service.requests[0].headers["X-Key"] == key and key not in outcome.everything


def test_at_a_terminal_a_recipes_tool_gets_its_yes(here, model):
    here.write({"jobs.py": JOBS, "r.yaml": RECIPE})
    model.will(call("wipe", days="3"), lambda body: Reply(last_said(body).upper()))
    with Terminal(here, *COMMAND, "run", "--config", "r.yaml", "--var", "url=u", "--var", "api_key=k") as terminal:
        terminal.wait_for("Wipe 3 days? [y/N]")
        terminal.type("yes\n")
        terminal.wait_for("WIPED 3")


def test_an_agents_faults_are_found_before_it_runs(folder):
    outcome = folder.run(
        """\
        agents:
          a: {type: agent, prompt: Go, tools: [b]}
          b: {type: agent, prompt: Go, tools: [a]}
          c: {type: agent, prompt: Go, tools: [fils], allow: ["http={{ host }}"]}
        workflow: {steps: [{tool: c}]}
        """
    )
    assert outcome.code == 2
    for words in (
        "2: agents.a.tools: an agent cannot call itself",
        'did you mean "files"',
        "4: agents.c.allow: the grant",
    ):
        assert words in outcome.err


def test_a_recipes_tool_asks_with_a_callback_and_never_in_vain(here, model):
    start = "from reach_ci import RequireConfirmation\ndef wipe(days):\n    raise RequireConfirmation('Wipe?'"
    here.write({"jobs.py": start + ", lambda: f'wiped {days}')", "r.yaml": RECIPE})
    model.will(call("wipe", days="3"), lambda body: Reply(last_said(body).upper()))
    with Terminal(here, *COMMAND, "run", "--config", "r.yaml", "--var", "url=u", "--var", "api_key=k") as terminal:
        terminal.wait_for("Wipe? [y/N]")
        terminal.type("y\n")
        terminal.wait_for("WIPED 3")
    here.write({"jobs.py": start + ")"})
    model.will(call("wipe"), "Done.")
    here.run(RECIPE, "--var", "url=u", "--var", "api_key=k")
    assert "a yes would do nothing" in model.heard[-1]
