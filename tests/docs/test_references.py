"""The docs name all that the code has, and nothing that it lacks."""

import json
import re
import shlex
from typing import get_args

import click
import msgspec
import pytest

import reach_ci
from reach_ci.config import schema as settings
from reach_ci.engine.recipe import schema
from reach_ci.engine.steps.packaged_tools import BUILTINS
from reach_ci.engine.steps.tool_groups import GROUPS
from tests.docs.command_reference import commands, reference
from tests.docs.support import PAGES, blocks, page
from tests.support import ROOT


def missing(names, *pages):
    text = "".join(map(page, pages))
    return {name for name in names if not re.search(rf"`(?:\w+\.)?{name}[`(]|\b{name}(?::| =)", text)}


def keys(*records):
    return {field.encode_name for record in records for field in msgspec.structs.fields(record)}


def test_the_command_reference_is_current():
    assert page("commands.md") == reference(), "run: make docs"


def test_every_key_and_packaged_tool_is_in_its_reference():
    assert missing(keys(settings.SettingsFile, settings.LlmSection, settings.HistorySection), "settings.md") <= {
        "llm",
        "agent",
        "review",
        "history",
    }
    assert missing(keys(settings.SmtpSection, settings.DestinationSection), "destinations.md") == set()
    records = (schema.Step, schema.Var, schema.ReportTemplate, *get_args(schema.AnyTool))
    assert missing({*keys(*records), *BUILTINS}, "recipes.md", "agent.md") == set()
    assert missing({tool for group in GROUPS.values() for tool in group.names}, "agent.md") == set()
    assert {name for name in reach_ci.__all__ if name not in page("python.md") + page("schedules.md")} == set()


@pytest.mark.parametrize(
    ("name", "section"), [("agent", settings.AgentSection()), ("review", settings.ReviewSection())]
)
def test_the_settings_tables_have_the_real_keys_and_defaults(name, section):
    table = page("settings.md").partition(f"| Key under `{name}`")[2].partition("\n\n")[0]
    documented = {}
    for row in table.split("\n")[2:]:
        names, defaults = (re.findall("`(.*?)`", cell) for cell in row.split("|")[1:3])
        documented |= dict(zip(names, (defaults or [""]) * (len(names) if len(defaults) < 2 else 1), strict=True))
    real = json.loads(msgspec.json.encode(section))
    real |= {f"skip.{key}": value for key, value in real.pop("skip", {}).items()}
    assert documented == {key: "" if value is None else json.dumps(value).strip('"') for key, value in real.items()}


def test_the_environment_variables_are_the_real_ones():
    def named(files):
        return {name for file in files for name in re.findall(r"\bAGENT_REACH_[A-Z_]+", file.read_text())}

    internal = {"AGENT_REACH_SERVE_OPTIONS"}
    assert named((ROOT / "reach_ci").rglob("*.py")) - internal == named([ROOT / "docs/settings.md"])


@pytest.mark.parametrize("file", [file for file in PAGES if file.name != "commands.md"], ids=lambda file: file.name)
def test_each_command_line_names_a_real_command_and_its_options(file):
    text, known = file.read_text(), dict(commands())
    lines = [
        *"\n".join(blocks(text, "sh", "console", "crontab")).replace("\\\n", "").split("\n"),
        *re.findall("`([^`\n]+)`", text),
    ]
    for line in filter(None, (re.search(r"agent-reach [a-z][^|;&>)]*", line) for line in lines)):
        words = shlex.split(line[0].partition(" -- ")[0], comments=True)
        name = next((name for name in known if words[: len(name.split())] == name.split()), None)
        assert name or any(each.startswith(" ".join(words)) for each in known), line[0]
        options = (
            {form for each in known[name].params if isinstance(each, click.Option) for form in each.opts}
            if name
            else set()
        )
        assert {word.partition("=")[0] for word in words if re.match("--?[a-z]", word)} <= options | {"--help"}, line[0]


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_links_lead_somewhere(file):
    for path, anchor in re.findall(r"\]\((?!http)([\w./@-]*)(?:#([\w-]+))?\)", file.read_text()):
        target = file.parent / path if path else file
        assert target.exists(), path
        headings = re.findall(r"(?m)^#+ (.+)", target.read_text()) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("listing", ["README.md", "docs/README.md"])
def test_the_readme_and_the_index_list_every_page(listing):
    linked = re.findall(r"\((?:docs/)?([\w-]+\.md)\)", (ROOT / listing).read_text())
    assert {file.name for file in (ROOT / "docs").glob("*.md")} - {"README.md", *linked} == set()
