"""The install step of each pipeline file, run by the shell."""

import json
import shutil

import pytest
import yaml

from tests.pipelines.support import execute, install_step, succeed
from tests.support import ROOT

FILES = ["action.yml", *(f"ci-templates/{name}.yml" for name in ("github-pip", "gitlab", "gitlab-schedule"))]


@pytest.fixture
def install(repo, published, source, pip_env, planted, tmp_path):
    def run(file, **env):
        repo.commit(planted)
        (tools := tmp_path / "tools").mkdir()
        env |= {"TMPDIR": str(tools), "RUNNER_TEMP": str(tools), "GITHUB_ACTION_PATH": str(published.path)}
        env = pip_env | {"REACH_CI_SOURCE": source, "REACH_CI_PYTHON": "python3"} | env
        outcome = execute(repo, "bash", "-eo", "pipefail", "-c", install_step(file), env=env)
        assert outcome.code == 0, outcome.everything
        [program] = tools.glob("*/bin/agent-reach")
        succeed(repo, program, "--version")
        [record] = program.parent.parent.glob("lib/*/site-packages/reach_ci-*/INSTALLER")
        return record.read_text().strip()

    return run


@pytest.mark.slow
@pytest.mark.parametrize("file", FILES)
def test_uv_installs_and_reads_no_settings_of_the_checkout(install, file):
    assert install(file) == "uv"


@pytest.mark.slow
def test_pip_installs_where_it_has_a_mirror(install, tmp_path):
    assert install("action.yml", PIP_INDEX_URL=tmp_path.as_uri()) == "pip"


@pytest.mark.slow
def test_pip_takes_over_where_uv_fails(install, tmp_path):
    assert install("ci-templates/gitlab.yml", UV_FIND_LINKS=str(tmp_path / "nothing")) == "pip"


def test_both_jobs_of_the_workflow_install_alike():
    jobs = yaml.safe_load((ROOT / "ci-templates/github-pip.yml").read_text())["jobs"]
    assert len({json.dumps(job["steps"][1]) for job in jobs.values()}) == 1


@pytest.mark.parametrize("file", FILES[1:])
def test_a_missing_git_is_said_once(folder, file):
    outcome = execute(folder, shutil.which("bash"), "-e", "-c", install_step(file), env={"PATH": str(folder.home)})
    assert (outcome.code, outcome.everything) == (2, "git was not found; run this job in an image that has it\n")


def test_a_failed_install_does_not_pass_for_an_incomplete_review(folder):
    folder.write({"bin/python3": "#!/bin/sh\nexit 1\n"})
    (folder.path / "bin/python3").chmod(0o755)
    env = {"PATH": f"{folder.path}/bin:{folder.env['PATH']}", "TMPDIR": str(folder.home)}
    assert execute(folder, "bash", "-eo", "pipefail", "-c", install_step("ci-templates/gitlab.yml"), env=env).code == 2
