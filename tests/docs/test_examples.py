"""The docs' examples run."""

import re
import subprocess
import sys

import pytest

from tests.docs.support import PAGES, blocks, first_yaml, page
from tests.fakes.model import call, last_said


def test_the_example_recipe_runs_with_the_example_settings(folder):
    folder.write({"agent_reach.yaml": first_yaml("settings.md")})
    outcome = folder.run(first_yaml("recipes.md"))
    assert re.fullmatch(r"`/` is \d+% full\.", outcome.json["report"]["markdown"])


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_each_whole_recipe_and_settings_file_is_valid(folder, file):
    for code in blocks(file.read_text(), "yaml"):
        if re.search(r"(?m)^agents:", code):
            folder.write({"recipe.yaml": code})
            assert (outcome := folder.reach("recipe", "validate", "recipe.yaml")).code == 0, outcome.err
    for language in ("yaml", "toml"):
        for code in blocks(file.read_text(), language):
            if re.search(r"(?m)^\[*(?:llm|review|agent|smtp|destinations|schedules)\b", code) and "script:" not in code:
                folder.write({f"settings.{language}": code})
                outcome = folder.run(
                    "agents: {a: {type: shell, command: 'true'}}\nworkflow: {steps: [{tool: a}]}",
                    "--settings",
                    f"settings.{language}",
                )
                assert outcome.code == 0, outcome.err


def test_the_python_examples_run(folder, model):
    model.will("Fine.")
    code = "\n".join(re.findall(r"(?s)```python\n(.*?)```", page("python.md")))
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=folder.path, env=folder.env | model.env(), capture_output=True, text=True
    )
    assert (done.stderr, done.stdout[:8], model.heard[1]) == ("", "Fine. ok", "Restart it")


def test_the_agent_recipe_runs(repo, model):
    model.will(call("history", path="README.md"), last_said)
    assert repo.run(first_yaml("agent.md"), env=model.env()).outputs["answer"].endswith(" Start")
