"""A review before the commit: `--staged`, by hand and from git's hook."""

import sys

import pytest

from tests.fakes.model import findings
from tests.pipelines.support import execute
from tests.support import github_token

BROKEN = "print(missing)\n"


def test_only_what_is_staged_counts(repo, model):
    repo.commit({"a.py": "a = 1\n", "b.py": "b = 1\n"})
    repo.write({"a.py": "a = 1\n" + BROKEN})
    repo.git("add", "a.py")
    repo.write({"a.py": "mended = 1\n", "b.py": BROKEN, "untracked.py": BROKEN, "sub/meant.py": BROKEN})
    repo.git("add", "--intent-to-add", "sub/meant.py")
    status = repo.git("status", "--porcelain")
    model.will(findings())
    outcome = repo.review("--staged", cwd=repo.path / "sub", env=model.env())
    assert [(each["path"], each["line"]) for each in outcome.findings] == [("a.py", 2)]
    assert (list(outcome.files), repo.git("status", "--porcelain")) == (["a.py"], status)
    assert ("print(missing)" in model.prompts[0], "mended" in model.prompts[0]) == (True, False)


def test_with_nothing_staged_there_is_nothing_to_review(repo):
    repo.commit({"a.py": BROKEN})
    outcome = repo.review("--staged")
    assert (outcome.code, outcome.files) == (0, {})


def test_the_first_commit_of_a_repository(folder):
    folder.git("init", "--quiet")
    folder.write({"a.py": BROKEN})
    folder.git("add", ".")
    assert [each["rule"] for each in folder.review("--staged").findings] == ["python/F821"]


def test_with_a_base_the_branch_counts_too(repo):
    repo.git("checkout", "-qb", "feature")
    repo.commit({"a.py": "a = 1\n"})
    repo.write({"b.py": "b = 1\n"})
    repo.git("add", ".")
    assert list(repo.review("--staged", "--base", "main").files) == ["a.py", "b.py"]
    outcome = repo.reach("ci", "review", "--staged", "--head", "main")
    assert (outcome.code, "leave out --head" in outcome.err) == (2, True)


def test_unresolved_conflicts_are_named(repo):
    repo.git("checkout", "-qb", "feature")
    repo.commit({"a.py": "a = 1\n"})
    repo.git("checkout", "-q", "main")
    repo.commit({"a.py": "a = 2\n"})
    repo.git("read-tree", "-m", "main^", "main", "feature")
    outcome = repo.reach("ci", "review", "--staged")
    assert (outcome.code, "resolve the conflicts" in outcome.err) == (2, True)


@pytest.mark.parametrize("selection", [["--all"], ["a.py"]])
def test_a_git_hook_sees_the_index_that_git_made_for_this_commit(repo, selection):
    repo.commit({"a.py": "a = 1\n"})
    repo.write({".git/hooks/pre-commit": f"#!/bin/sh\nexec {sys.executable} -m reach_ci ci review --staged --quiet\n"})
    (repo.path / ".git/hooks/pre-commit").chmod(0o755)
    repo.write({"a.py": f"token = '{github_token()}'\n"})
    outcome = execute(repo, "git", "commit", "-m", "Leak", *selection)
    assert (outcome.code, "a.py:1" in outcome.everything) == (1, True), outcome.everything
