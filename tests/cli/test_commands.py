import os
import pty
from contextlib import suppress

import jsonschema
import pytest
import yaml

from reach_ci import __version__
from tests.pipelines.support import succeed
from tests.support import ROOT


def test_version(folder):
    assert folder.reach("--version").out == f"agent-reach {__version__}\n"


def test_a_new_recipe_is_listed_shown_valid_and_runs_and_is_never_overwritten(folder):
    assert folder.reach("recipe", "new", "recipes/hello").code == 0
    assert "Greet someone" in folder.reach("recipe", "list").out
    assert folder.reach("recipe", "show", "hello").out == (folder.path / "recipes/hello.yaml").read_text()
    assert folder.reach("recipe", "validate", "hello", "mr-review").code == 0
    assert "Hello, you" in folder.reach("recipe", "run", "hello", "--var", "who=you").out
    assert folder.reach("recipe", "new", "recipes/hello").code == 2
    assert 'did you mean "hello"' in folder.reach("recipe", "run", "helo").err


def test_a_copy_of_the_review_works_with_a_changed_prompt(repo, model):
    repo.commit({"a.py": "a = 1\n"})
    copy = repo.home / "mine.yaml"
    repo.reach("recipe", "new", copy, "--from", "mr-review")
    copy.write_text(copy.read_text().replace("Review this code change", "Audit this"))
    assert repo.reach("recipe", "run", copy, env=model.env()).code == 0
    assert "Audit this" in model.prompts[0]


def test_the_schema_accepts_the_packaged_recipes_and_refuses_a_slip(folder):
    validator = jsonschema.Draft202012Validator(folder.reach("recipe", "schema").json)
    for file in (ROOT / "recipes").glob("*.yaml"):
        validator.validate(yaml.safe_load(file.read_text()))
    assert not validator.is_valid({"workflow": {"steps": [{"tool": "a", "retyr": 1}]}})


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_live_progress_and_colour_unless_it_declines(repo, no_color):
    repo.commit({"a.py": "print(missing)\n"})
    ours, theirs = pty.openpty()
    screen = b""
    with repo.start("ci", "review", stdout=theirs, stderr=theirs, env={"TERM": "xterm", "NO_COLOR": no_color}):
        os.close(theirs)
        with suppress(OSError):  # Linux ends a terminal's output with an error.
            while block := os.read(ours, 4096):
                screen += block
    os.close(ours)
    assert "✓" in screen.decode()
    assert b"[STEP" not in screen
    assert b"Undefined name" in screen
    assert (b"\x1b[31m" in screen, b"\x1b[0m" in screen) == (not no_color, not no_color)


def test_bash_completes_commands_options_and_recipes(folder):
    folder.write({"digest.yaml": ""})
    script = """
        eval "$(agent-reach completion bash)"
        try() {
            COMP_WORDS=(agent-reach "$@") COMP_CWORD=$# COMPREPLY=()
            _agent_reach_completion agent-reach
            echo "${COMPREPLY[@]}"
        }
        try sch; try ci review --no; try recipe run di
    """
    assert succeed(folder, "bash", "-c", script).out == "schedule\n--no-verify\ndigest.yaml disk-check\n"
