"""The pipeline files, as others' linters and schemas see them."""

import json
import re

import pytest
import yaml

from tests.pipelines.support import needs, succeed
from tests.support import ROOT

COMMIT = "0123456789" * 4
WORKFLOW = ".github/workflows/reach-ci.yml"


@pytest.fixture(params=["github.com", "git.example"], ids=["action", "pip"])
def project(request, repo):
    """The action's own address is a placeholder in the template, so it is pinned as `ci init` pins it."""
    assert repo.reach("ci", "init", "github", "--source", f"https://{request.param}/a/reach-ci@{COMMIT}").code == 0
    return repo


def check_schema(folder, schema, file):
    succeed(folder, "check-jsonschema", "--builtin-schema", f"vendor.{schema}", file)


@needs("actionlint")
def test_actionlint_passes(project):
    succeed(project, "actionlint", WORKFLOW)
    # Only for a local action does it read action.yml, and check the inputs against it.
    local = (project.path / WORKFLOW).read_text().replace(f"a/reach-ci@{COMMIT}", "./")
    project.write({WORKFLOW: local, "action.yml": (ROOT / "action.yml").read_bytes()})
    succeed(project, "actionlint", WORKFLOW)


@needs("zizmor")
def test_zizmor_passes(project):
    succeed(project, "zizmor", "--offline", "--strict-collection", "--persona=pedantic", WORKFLOW, ROOT / "action.yml")


@needs("check-jsonschema")
def test_the_workflow_fits_its_schema(project):
    check_schema(project, "github-workflows", WORKFLOW)


@needs("check-jsonschema")
def test_the_action_fits_its_schema(folder):
    check_schema(folder, "github-actions", ROOT / "action.yml")


@needs("check-jsonschema")
def test_the_gitlab_files_fit_their_schema(repo):
    repo.reach("ci", "init", "gitlab")
    header, body = (repo.path / ".gitlab/reach-ci.yml").read_text().split("\n---\n")
    inputs = yaml.safe_load(header)["spec"]["inputs"]
    body = re.sub(r"\$\[\[ inputs\.(\w+) \]\]", lambda name: str(inputs[name[1]]["default"]), body)
    # The schema takes one document at a time.
    repo.write({"header.yml": header, "body.json": json.dumps(yaml.safe_load(body))})
    for name in (".gitlab-ci.yml", "header.yml", "body.json"):
        check_schema(repo, "gitlab-ci", name)
    # gitlab-ci-local ignores this key.
    assert yaml.safe_load(body)["reach-ci-review"]["resource_group"] == "reach-ci-$CI_MERGE_REQUEST_IID"


@needs("actionlint", "zizmor", "check-jsonschema")
def test_the_scheduled_workflow_passes_all_three(repo):
    text = (ROOT / "ci-templates/github-schedule.yml").read_text()
    repo.write({WORKFLOW: text.replace("reach-ci@main", f"reach-ci@{COMMIT}")})
    succeed(repo, "actionlint", WORKFLOW)
    succeed(repo, "zizmor", "--offline", WORKFLOW)
    check_schema(repo, "github-workflows", WORKFLOW)
