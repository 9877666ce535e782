"""What a run must know of a tool reaches it through sub-recipes and an agent's tools."""

import json

import pytest

from tests.fakes.model import call, error

ASKS = "agents: {ask: {type: llm, prompt: Hi}}\nworkflow: {steps: [{name: ask, tool: ask}]}\n"
READS_LOGS = """
agents: {read: {type: builtin, name: logs.inspect}}
workflow: {steps: [{tool: read, input: {paths: [app.log]}, output_filter: "x['lines']"}]}
"""


def calling_recipe(file, **step):
    agents = {"mark": {"type": "shell", "command": "touch ran"}, "inner": {"type": "recipe", "recipe": file}}
    steps = [{"tool": "mark"}, {"name": "inner", "tool": "inner"} | step]
    return json.dumps({"agents": agents, "workflow": {"steps": steps}})


def agent_with(*tools, **defined):
    agents = {"helper": {"type": "agent", "prompt": "Look", "tools": tools, "max_iterations": 3}} | defined
    return json.dumps({"agents": agents, "workflow": {"steps": [{"tool": "helper"}]}})


def test_a_model_that_a_sub_recipe_needs_is_missed_before_any_step(folder):
    folder.write({"asks.yaml": ASKS, "middle.yaml": calling_recipe("asks.yaml")})
    outcome = folder.run(calling_recipe("middle.yaml"))
    assert (outcome.code, (folder.path / "ran").exists()) == (2, False)
    assert "step inner needs a model" in outcome.err


@pytest.mark.parametrize("way_out", [{"when": "{{ has_model }}"}, {"error_handler": "'none'"}])
def test_a_sub_recipe_that_the_run_can_do_without_needs_no_model(folder, way_out):
    folder.write({"asks.yaml": ASKS})
    assert folder.run(calling_recipe("asks.yaml", **way_out)).code == 0


def test_a_recipe_that_an_agent_calls_remembers_what_an_answer_covered(folder, model):
    folder.env |= model.env()
    folder.write({"logs.yaml": READS_LOGS, "app.log": "INFO one\nINFO two\n"})
    recipe = agent_with("news", news={"type": "recipe", "recipe": "logs.yaml"})
    heard = []
    for answer in (error(400, "No"), "Seen.", "Seen."):
        model.will(call("news"), answer)
        folder.run(recipe)
        heard.append(model.heard[-1])
    assert heard == ["2", "2", "0"]


def test_an_agent_in_a_sub_recipe_reviews_the_merge_request(team):
    team.push({"outer.yaml": calling_recipe("inner.yaml"), "inner.yaml": agent_with("review")})
    team.model.will(call("review_change"), "Seen.")
    assert team.job().reach("run", "--config", "outer.yaml").code == 0
    assert " request " in team.model.heard[-1].splitlines()[0]
