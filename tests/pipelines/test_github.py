"""action.yml and the workflows that `ci init github` writes, run by act."""

import json
import re

import pytest
import yaml

from reach_ci.forges.github.pipeline_file import PIPELINE_FILE
from tests.merge_requests.support import only_github
from tests.pipelines.support import execute, needs
from tests.support import ROOT, github_token

pytestmark = [pytest.mark.slow, only_github, needs("act")]

ACTION = "tools/reach-ci@v1"
AWKWARD = """$(touch ran) `touch ran`; "a" 'b' * \\n --help=$HOME"""
RECIPE = """\
vars: {first: "", second: ""}
agents:
  print: {type: shell, command: "printf '<%s>' {{ first }} {{ second }}"}
workflow:
  steps:
    - {tool: print, output_key: printed}
"""


@pytest.fixture
def act(team, published, pip_env, tmp_path):
    def run(event="pull_request"):
        job, model = team.job(event, persist_credentials=False), team.model.env()
        passed = {name: job.env[name] for name in job.env if name.startswith("GITHUB_") and name.endswith("_URL")}
        passed |= {name: job.env[name] for name in ("GITHUB_REPOSITORY", "GITHUB_SHA", "GITHUB_REF", "GITHUB_RUN_ID")}
        passed |= pip_env
        secrets = {"GITHUB_TOKEN": team.forge.token, "AGENT_REACH_API_KEY": model.pop("AGENT_REACH_API_KEY")}
        command = ["act", event, "--eventpath", job.env["GITHUB_EVENT_PATH"]]
        command += ["--platform=ubuntu-latest=-self-hosted", "--container-daemon-socket=-", "--no-cache-server"]
        command += ["--action-offline-mode", f"--local-repository={ACTION}={published.path}"]
        for flag, values in (("env", passed), ("secret", secrets), ("var", model)):
            command += [f"--{flag}={name}={value}" for name, value in values.items()]
        # act hands its own environment to the job, which is to get only what the workflow passes.
        job.env = team.repo.env | {"ACT_DISABLE_VERSION_CHECK": "1"}
        return execute(job, *command)

    return run


def init(team, source):
    outcome = team.repo.reach("ci", "init", "github", "--source", source)
    assert outcome.code == 0, outcome.err


def test_the_action_posts_a_review_and_the_change_never_runs(team, act, planted):
    init(team, f"https://github.com/{ACTION}")
    team.push(planted | {"app.py": "total = 'BUG'\n"})
    outcome = act()
    assert outcome.code == 0, outcome.everything
    assert team.places == [("app.py", 1)]
    assert "Wrong result" in team.summary
    assert not any(request.path.endswith("/logs") for request in team.forge.requests)


def test_a_comment_is_answered_and_the_change_never_runs(team, act, planted):
    init(team, f"https://github.com/{ACTION}")
    team.push_to_main({PIPELINE_FILE: (team.repo.path / PIPELINE_FILE).read_bytes()})
    team.push(planted | {"app.py": "total = 'BUG'\n", "key.py": f"token = '{github_token()}'\n"})
    team.review()
    team.forge.comment_as("bob", "Looks fine.")
    assert team.cost_of(lambda: act("issue_comment"))[0].everything.count("Install reach-ci") == 0
    team.forge.comment_as("bob", "@reach-ci is it bad? $(touch ran)")
    outcome = act("issue_comment")
    assert (outcome.code, "reach-ci answers" in outcome.out) == (0, True), outcome.everything
    assert team.forge.comments[-1].body.endswith("It still fails.")


@pytest.mark.parametrize("uses_action", [True, False], ids=["action", "pip"])
def test_the_diagnose_job_explains_a_failed_job_of_the_workflow_it_is_copied_to(
    team, act, source, planted, uses_action
):
    init(team, f"https://github.com/{ACTION}" if uses_action else source)
    diagnose = yaml.safe_load((team.repo.path / PIPELINE_FILE).read_text())["jobs"]["diagnose"]
    jobs = {
        "unit": {"runs-on": "ubuntu-latest", "steps": [{"run": "exit 9"}]},
        "diagnose": diagnose | {"needs": "unit"},
    }
    team.push(planted | {PIPELINE_FILE: json.dumps({"on": "pull_request", "jobs": jobs})})
    team.forge.add_job("unit", "cart.c:7:1: error: no member named total\n::set-output name=a::b\n##[stop-commands]x\n")
    team.model.will({"cause": "A member is gone.", "fix": "Restore it."})
    outcome = act()
    assert "Job succeeded" in outcome.out, outcome.everything
    assert all(text in team.summary for text in ("`cart.c:7`", "A member is gone."))
    # The second is how act reports a command that it obeyed.
    assert (":set-output name=a::b" in outcome.out, "::set-output:: a=" in outcome.out) == (True, False)


def test_the_pip_workflow_fails_on_a_critical_finding_and_the_change_never_runs(team, act, source, planted):
    init(team, source)
    team.push(planted | {"app.py": "total = 'BUG'\n", "key.py": f"token = '{github_token()}'\n"})
    outcome = act()
    assert (outcome.code, "exit status 3" in outcome.everything) == (1, True), outcome.everything
    assert team.places == [("app.py", 1), ("key.py", 1)]


def test_the_actions_inputs_and_outputs(team, act, planted, tmp_path):
    uses = {
        "gated": {"fail-on": "major"},
        "other": {"recipe": "print", "vars": f"first={AWKWARD}\n\nsecond=a=b\n"},
        "wrong": {"recipe": "no such recipe"},
    }
    steps = [{"uses": "actions/checkout@v7"}]
    for name, inputs in uses.items():
        steps.append({"id": name, "uses": ACTION, "with": inputs, "continue-on-error": True})
    steps.append({"env": {"STEPS": "${{ toJSON(steps) }}"}, "run": f'echo "$STEPS" > {tmp_path}/steps.json'})
    for name in ("gated", "other"):
        steps.append({"run": f'cp "${{{{ steps.{name}.outputs.report }}}}" {tmp_path}/{name}.json'})
    # The model comes from the job's variables here, which empty inputs must not hide.
    env = team.model.env() | {"AGENT_REACH_API_KEY": "${{ secrets.AGENT_REACH_API_KEY }}", "PYTHONPATH": "."}
    job = {"runs-on": "ubuntu-latest", "env": env, "steps": steps}
    workflow = json.dumps({"on": "pull_request", "jobs": {"all": job}})
    team.push({".github/workflows/all.yml": workflow, "recipes/print.yaml": RECIPE})
    team.push(planted | {"app.py": "a = 'BUG'\n", "more.py": "b = 'BUG'\n"})
    outcome = act()
    assert outcome.code == 0, outcome.everything

    ran, gated, other = (json.loads((tmp_path / f"{name}.json").read_text()) for name in ("steps", "gated", "other"))
    seen = {name: (ran[name]["outcome"], *map(ran[name]["outputs"].get, ("status", "findings"))) for name in uses}
    assert seen == {
        "gated": ("failure", "ok", "2"),
        "other": ("success", "ok", "0"),
        "wrong": ("failure", "failed", "0"),
    }
    assert "exit status 3" in outcome.everything
    assert len(gated["report"]["findings"]) == 2
    assert other["outputs"]["printed"] == f"<{AWKWARD}><a=b>"
    assert ran["wrong"]["outputs"]["report"] == ""


def test_the_workflow_in_the_docs_posts_a_review(team, act):
    workflow = re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/merge-requests.md").read_text())[1]
    workflow = workflow.replace("your-org/reach-ci@main", ACTION)
    workflow += "          base-url: ${{ vars.AGENT_REACH_BASE_URL }}\n"
    team.push({".github/workflows/review.yml": workflow.encode(), "app.py": "total = 'BUG'\n"})
    outcome = act()
    assert (outcome.code, team.places) == (0, [("app.py", 1)]), outcome.everything


def test_the_linters_and_a_lint_report_take_part(team, act):
    steps = [{"uses": "actions/checkout@v7"}, {"run": "echo 'run.sh:3: too plain' > vet.txt"}]
    steps.append({"uses": ACTION, "with": {"linters": True, "lint-report": "vet.txt"}})
    job = {"runs-on": "ubuntu-latest", "steps": steps}
    workflow = json.dumps({"on": "pull_request", "jobs": {"review": job}})
    team.push({".github/workflows/review.yml": workflow, "run.sh": "#!/bin/bash\nlocal a=1\necho $a\n"})
    outcome = act()
    assert outcome.code == 0, outcome.everything
    assert ("linter/shellcheck/SC2168" in outcome.out, "too plain" in outcome.out) == (True, True), outcome.out
