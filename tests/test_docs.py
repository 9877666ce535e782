"""The docs' examples run, and their references name what the code has."""

import re
import subprocess
import sys

import pytest

from reach_ci.config.schema import AgentSection, LlmSection, ReviewSection
from reach_ci.recipe import schema
from reach_ci.toolbox import BUILTINS
from tests.fakes.model import call, last_said
from tests.support import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def page(name):
    return (ROOT / "docs" / name).read_text()


def first_yaml(name):
    return re.search(r"(?s)```yaml\n(.*?)```", page(name))[1]


def test_the_example_recipe_runs_with_the_example_settings(folder):
    folder.write({"agent_reach.yaml": first_yaml("settings.md")})
    outcome = folder.run(first_yaml("recipes.md"))
    assert re.fullmatch(r"`/` is \d+% full\.", outcome.json["report"]["markdown"])


def test_every_key_and_packaged_tool_is_in_its_reference():
    blocks = (schema.Step, schema.Var, schema.ReportTemplate, schema.LlmTool, schema.HttpTool, schema.PythonTool)
    for name, records in {"settings.md": (LlmSection, ReviewSection, AgentSection), "recipes.md": blocks}.items():
        keys = {key for record in records for key in record.__struct_fields__}
        assert {key for key in keys if not re.search(rf"`{key}`|\b{key}:", page(name))} == set()
    assert {name for name in BUILTINS if f"`{name}`" not in page("recipes.md")} == set()


def test_every_option_of_the_review_is_in_the_docs(folder):
    options = set(re.findall(r"(?m)^  (--[a-z-]+)", folder.reach("ci", "review", "--help").out))
    assert len(options) > 10
    assert {option for option in options if not any(f"`{option}" in file.read_text() for file in PAGES)} == set()


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_links_lead_somewhere(file):
    for path, anchor in re.findall(r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", file.read_text()):
        headings = re.findall(r"(?m)^#+ (.+)", (file.parent / path if path else file).read_text())
        assert not anchor or anchor in [heading.lower().strip("`").replace(" ", "-") for heading in headings]


def test_the_python_examples_run(folder, model):
    model.will("Fine.")
    code = "\n".join(re.findall(r"(?s)```python\n(.*?)```", page("python.md")))
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=folder.path, env=folder.env | model.env(), capture_output=True, text=True
    )
    assert (done.stderr, done.stdout[:8], len(model.requests)) == ("", "Fine. ok", 2)


def test_the_agent_recipe_runs(repo, model):
    model.will(call("history", path="README.md"), last_said)
    assert repo.run(first_yaml("agent.md"), env=model.env()).outputs["answer"].endswith(" Start")
