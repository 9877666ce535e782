"""Imports are most of a short run's cost, so each common command is held to the libraries that it needs."""

import subprocess
import sys

import pytest

RECIPE = "agents: {say: {type: shell, command: echo hi}}\nworkflow: {steps: [{tool: say, output_key: said}]}"
CALM = [f"--var={each}" for each in ("warn=101", "critical=101", "memory_warn=101", "load_warn=10000")]

EVERY_RUN = {"click", "yaml", "msgspec", "typing_extensions", "webencodings"}
COSTLY_AND_STANDARD = {"asyncio", "dataclasses", "difflib", "email", "http", "logging", "ssl", "statistics", "tomllib"}
FOR_OTHER_WORK = {
    f"reach_ci.{name}"
    for name in ("agent", "config.salvage", "delivery.channels", "diagnose", "git.change_range", "llm.client", "logs")
} | {"reach_ci.review", "reach_ci.runs.resume", "reach_ci.scheduler"}


def imports(folder, *arguments):
    """Those after Python's own start. The list has failed attempts too, such as of another system's modules."""
    command = [sys.executable, "-X", "importtime", "-m", "reach_ci", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=folder.env, cwd=folder.path, check=True)
    names = [line.rpartition("|")[2].strip() for line in done.stderr.splitlines() if line.startswith("import time:")]
    return set(names[names.index("reach_ci") :]) - {"sitecustomize", "usercustomize", "site"}


def libraries(modules):
    return {name.partition(".")[0] for name in modules} - sys.stdlib_module_names - {"reach_ci", "org"}


@pytest.mark.parametrize(
    ("arguments", "needed"),
    [
        (["recipe", "run", "quiet.yaml"], set()),
        (["exec", "--name", "backup", "--", "true"], set()),
        (["recipe", "run", "disk-check", *CALM], {"psutil", "humanize", "jinja2", "markupsafe", "simpleeval"}),
    ],
    ids=["a shell step", "exec", "disk-check"],
)
def test_a_quiet_run_loads_only_what_it_needs(folder, arguments, needed):
    folder.write({"quiet.yaml": RECIPE})
    imported = imports(folder, *arguments)
    assert "reach_ci.runs.recorder" in imported
    assert libraries(imported) <= EVERY_RUN | needed
    assert imported.isdisjoint(COSTLY_AND_STANDARD | FOR_OTHER_WORK)


def test_a_shell_step_loads_nothing_for_trouble(folder):
    folder.write({"quiet.yaml": RECIPE})
    unused = {"reach_ci.alerts.raising", "reach_ci.engine.steps.scripts.finding", "reach_ci.runs.herald"}
    assert imports(folder, "recipe", "run", "quiet.yaml").isdisjoint(unused)


def test_help_loads_only_click(folder):
    assert libraries(imports(folder, "ci", "review", "--help")) == {"click"}
