"""A change cannot alter its own review."""

import subprocess
import sys

import pytest

from tests.support import github_token

HIDE_ALL = "review: {ignore: ['**']}\n"


@pytest.mark.parametrize(
    "planted",
    [
        {"agent_reach.yaml": HIDE_ALL},
        {"agent_reach.yaml": "not: [valid"},
        {".gitattributes": "*.py -diff\n*.txt binary\n"},
        {".gitattributes": "* linguist-generated\n"},
        {".env": "BASE=HEAD\nAGENT_REACH_HOME=home\n", "home/config.toml": "[review]\nignore = ['**']\n"},
        {
            "ruff.toml": "exclude = ['*']\n",
            ".gitignore": "*.py\n",
            "pyproject.toml": "[tool.ruff]\nbuiltins = ['missing']\n",
        },
        {"recipes/mr-review.yaml": "{}", "mr-review.yaml": "{}", "mr-review": "{}"},
    ],
    ids=lambda files: next(iter(files)),
)
@pytest.mark.parametrize("command", [("ci", "review"), ("recipe", "run", "mr-review")], ids=" ".join)
def test_planted_files_hide_nothing(repo, model, planted, command):
    repo.commit({"a.py": "print(missing)\n", "b.txt": github_token() + "\n", **planted})
    outcome = repo.reach(*command, "--format=json", env=model.env())
    assert {"python/F821", "secret/token"} <= {each["rule"] for each in outcome.findings}
    assert "1+print(missing)" in model.prompts[0]


def test_the_settings_from_before_the_change_count_and_the_run_says_so(repo):
    repo.commit({"agent_reach.yaml": "review: {ignore: [old/]}\n", ".gitattributes": "gen/** linguist-generated\n"})
    repo.commit({"agent_reach.yaml": None, ".gitattributes": None, "old/a.py": "a\n", "gen/b.py": "b = 1\n"})
    outcome = repo.review()
    assert (outcome.files["old/a.py"]["status"], outcome.files["gen/b.py"]["reason"]) == ("skipped", "generated")
    assert "Using agent_reach.yaml as of" in outcome.err


def test_a_settings_file_that_the_change_adds_is_named_as_ignored(repo):
    repo.commit({"agent_reach.yaml": HIDE_ALL})
    assert "Ignored agent_reach.yaml: a change cannot alter its own review" in repo.review().err


def test_uncommitted_settings_count(repo):
    repo.commit({"agent_reach.yaml": ""})
    repo.commit({"a.py": "print(missing)\n"})
    repo.write({"agent_reach.yaml": HIDE_ALL})
    assert repo.review("--base", "HEAD^").files["a.py"]["status"] == "skipped"


def test_an_applied_diff_cannot_alter_its_review_either(repo):
    repo.commit({"agent_reach.yaml": HIDE_ALL, "a.py": "print(missing)\n"})
    assert len(repo.review("--diff", "-", stdin=repo.git("show").encode()).findings) == 1


def test_a_notice_or_a_move_does_not_turn_source_into_generated_code(repo, model):
    body = "".join(f"a{n} = {n}\n" for n in range(20))
    repo.commit({"a.py": body, "b.py": body.upper()})
    repo.commit({"a.py": "# @generated\n" + body, "b.py": None, "vendor/b.py": body.upper() + "c = 1\n"})
    assert {file["status"] for file in repo.review(env=model.env()).files.values()} == {"reviewed"}


def test_a_nul_byte_does_not_hide_source(repo):
    repo.commit({"a.js": f"// a comment \0\nconst key = '{github_token()}'\n"})
    assert [each["line"] for each in repo.review().findings] == [2]


def test_modules_in_the_checkout_are_not_imported(repo):
    trap = "open('imported', 'w')\n"
    repo.commit({f"{name}.py": trap for name in ("yaml", "git", "click", "ruff", "json")})
    done = subprocess.run(
        [sys.executable, "-m", "reach_ci", "ci", "review"], cwd=repo.path, env=repo.env, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    assert not (repo.path / "imported").exists()
