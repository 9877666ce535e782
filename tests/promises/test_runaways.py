import subprocess
import sys

import pytest

from tests.promises.runaways import GROUPS, LINES
from tests.support import ROOT

SAY = "agents: {say: {type: shell, command: echo}}\n"
ALIASES = "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(9))


@pytest.mark.parametrize("group", [pytest.param(name, marks=[pytest.mark.slow] * (name in LINES)) for name in GROUPS])
def test_hostile_input_gets_an_answer_or_a_refusal_under_a_cap(group, tmp_path):
    command = [sys.executable, "-m", "tests.promises.runaways", group]
    done = subprocess.run(command, cwd=tmp_path, env={"PYTHONPATH": str(ROOT)}, capture_output=True, text=True)
    assert done.returncode == 0, f"{done.stdout.splitlines()[-1:]}\n{done.stderr[-2000:]}"


def calling(level, times, tools):
    agents = ", ".join(f"t{n}: {{type: recipe, recipe: r{level + 1}.yaml}}" for n in range(tools))
    return f"agents: {{{agents}}}\nworkflow: {{steps: [{', '.join(['{tool: t0}'] * times)}]}}"


def nest(times, tools):
    last = {"r9.yaml": SAY + "workflow: {steps: [{tool: say}]}"}
    return {f"r{level}.yaml": calling(level, times, tools) for level in range(9)} | last


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"r0.yaml": f"a0: &a0 x\n{ALIASES}"}, "200,000 values"),
        ({"r0.yaml": f"a: &a {'x' * 1_000_000}\nb: [{'*a, ' * 50_000}]"}, "16,000,000 characters"),
        ({"r0.yaml": "a: &a [*a]"}, "no complete &a"),
        ({"r0.yaml": "[" * 1_000_000}, "50 levels"),
        ({"r0.yaml": "a: " + "x" * 5_000_000}, "4 MiB"),
        (nest(times=20, tools=1), "more than the limit of 100,000"),
        (nest(times=1, tools=20), "past the limit of 1,000 times"),
        (
            {
                "r0.yaml": SAY
                + "workflow:\n  steps:\n"
                + "".join(f"  - {{name: step{n}, tool: say, needs: stepp{n}}}\n" for n in range(5000))
            },
            "there may be more faults",
        ),
    ],
    ids=["aliases", "long aliases", "loop", "deep", "large", "many calls", "many recipes", "many faults"],
)
def test_a_bomb_is_refused(folder, files, words):
    folder.write(files)
    outcome = folder.reach("recipe", "run", "r0.yaml")
    assert outcome.code == 2
    assert words in outcome.err
    assert len(outcome.err) < 50_000


def test_an_endless_file_is_not_read_to_its_end(folder):
    outcome = folder.reach("recipe", "run", "/dev/zero")
    assert (outcome.code, "4 MiB" in outcome.err) == (2, True)
