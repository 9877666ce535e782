"""Our hook, installed and run by the real pre-commit."""

import sys

import pytest
import yaml

from tests.pipelines.support import execute, succeed
from tests.support import github_token


@pytest.mark.slow
def test_a_commit_with_a_secret_is_stopped_and_a_clean_one_goes_through(repo, published, pip_env):
    hook = {"repo": str(published.path), "rev": published.git("rev-parse", "HEAD"), "hooks": [{"id": "reach-ci"}]}
    repo.commit({".pre-commit-config.yaml": yaml.safe_dump({"repos": [hook]})})
    succeed(repo, sys.executable, "-m", "pre_commit", "install", "--install-hooks", env=pip_env)
    token = github_token()
    repo.write({"a.py": f"token = '{token}'\n"})
    repo.git("add", "a.py")
    repo.write({"a.py": "token = None\n"})
    stopped = execute(repo, "git", "commit", "-m", "Add a", env=pip_env)
    assert (stopped.code, "a.py:1" in stopped.everything, token in stopped.everything) == (1, True, False)
    repo.git("add", "a.py")
    assert "Passed" in execute(repo, "git", "commit", "-m", "Add a", env=pip_env).everything
    assert repo.git("log", "-1", "--format=%s") == "Add a"
