"""What needs no Gitea to be told."""

import pytest

from reach_ci.forges.locate import current_pipeline, from_url


def test_gitea_may_live_below_a_path():
    [request] = from_url("https://example.org/git/ann/shop/pulls/7/files")
    assert (request.forge, request.api_url) == ("gitea", "https://example.org/git/api/v1")
    assert (request.project, request.number) == ("ann/shop", 7)


@pytest.mark.parametrize("variable", ["GITEA_ACTIONS", "FORGEJO_ACTIONS"])
def test_its_job_is_not_taken_for_githubs(variable):
    env = {
        variable: "true",
        "GITHUB_ACTIONS": "true",
        "GITHUB_RUN_ID": "4",
        "GITHUB_SERVER_URL": "https://example.org/",
    }
    server = current_pipeline(env | {"GITHUB_API_URL": "https://api.github.com"}).server
    assert (server.forge, server.api_url) == ("gitea", "https://example.org/api/v1")


@pytest.mark.parametrize("existing", [".forgejo", ".gitea", ".github"])
def test_init_switches_no_workflow_off(repo, existing):
    repo.write({f"{existing}/workflows/test.yml": "on: push\n"})
    assert repo.reach("ci", "init", "gitea", "--source", "https://git.example/reach-ci.git").code == 0
    assert [file.parts[-3] for file in repo.path.glob(".*/workflows/reach-ci.yml")] == [existing]
