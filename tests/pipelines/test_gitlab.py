"""The files that `ci init gitlab` writes, run by gitlab-ci-local."""

import json

import pytest

from tests.fakes.model import error
from tests.fakes.server import Response
from tests.merge_requests.support import flags_marked_lines, only_gitlab
from tests.pipelines.support import execute, needs, succeed
from tests.support import ROOT, github_token, made_up

pytestmark = [pytest.mark.slow, only_gitlab, needs("gitlab-ci-local", "rsync")]

REPORT = "gl-code-quality-report.json"
WATCH = """\
agents: {rule: {type: builtin, name: alerts.changes}}
workflow: {steps: [{tool: rule, input: {findings: [{rule: r, severity: major, title: Down}]}, output_key: alerts}]}
report: {title: "{{ alerts.headline }}", when: "{{ alerts.send }}"}
"""
EXISTING = """\
stages: [.pre, check, ship]
variables: {PYTHONPATH: .}
default:
  before_script: [python3 setup.py]
unit: {stage: ship, script: [exit 9]}
"""


def init(team, source):
    outcome = team.repo.reach("ci", "init", "gitlab", "--source", source)
    assert outcome.code == 0, outcome.err
    return outcome.out


def add_printed_lines(team, source, inputs=""):
    team.repo.write({".gitlab-ci.yml": EXISTING})
    _, include, workflow, *_ = init(team, source).split("\n\n")
    team.repo.write({".gitlab-ci.yml": f"{EXISTING}{include}\n{inputs}\n{workflow}\n"})


def command_for(job, name="reach-ci-review"):
    # gitlab-ci-local wants origin/HEAD. It runs the job in a copy, but for a job with an image names another folder.
    job.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
    job.env["CI_PROJECT_DIR"] = str(job.path / ".gitlab-ci-local/builds" / name)
    names = [name for name in job.env if name.startswith(("CI_", "GITLAB_", "AGENT_", "PIP_", "UV_"))]
    variables = [f"--variable={name}={job.env[name]}" for name in names]
    variables.append("--ignore-predefined-vars=" + ",".join(names))
    return ["gitlab-ci-local", "--no-color", "--shell-isolation", "--force-shell-executor", *variables]


@pytest.fixture
def run_review(team, pip_env, tmp_path):
    def run(*arguments):
        job = team.job()
        job.env |= pip_env | {"TMPDIR": str(tmp_path)}
        return job.path / ".gitlab-ci-local", execute(job, *command_for(job), *arguments)

    return run


def artifact(state):
    return json.loads((state / "artifacts" / "reach-ci-review" / REPORT).read_text())


def test_a_review_is_posted_and_the_install_is_cached(team, source, run_review):
    init(team, source)
    team.push({"app.py": "total = 'BUG'\n"})
    state, outcome = run_review()
    assert (outcome.code, "PASS  reach-ci-review" in outcome.out) == (0, True), outcome.everything
    assert team.places == [("app.py", 1)]
    assert "Wrong result" in team.summary
    assert [issue["location"]["path"] for issue in artifact(state)] == ["app.py"]
    assert list((state / "cache").rglob("reach_ci-*.whl"))
    assert team.forge.description == ""
    assert "PASS  reach-ci-diagnose" in outcome.out


def test_in_an_existing_pipeline_a_critical_finding_blocks_and_the_change_never_runs(team, source, run_review, planted):
    add_printed_lines(team, source, "      describe: true")
    team.push(planted | {"key.py": f"token = '{github_token()}'\n", ".reach-ci-cache/planted": "", REPORT: "[]"})
    team.model.will({"summary": "Adds a key.", "changes": [], "changelog": []}, flags_marked_lines)
    state, outcome = run_review("reach-ci-review")
    # Its verdict is in the text: gitlab-ci-local itself exits with 0 for any job that has allow_failure.
    assert "FAIL 3" in outcome.everything, outcome.everything
    assert [issue["location"]["path"] for issue in artifact(state)] == ["key.py"]
    assert "Adds a key." in team.forge.description
    assert not list((state / "cache").rglob("planted"))


def test_the_linters_and_a_failed_jobs_report_take_part(team, source, run_review):
    add_printed_lines(team, source, "      linters: true\n      lint_report: vet.txt\n      lint_job: vet")
    script = ["echo 'run.sh:1: too plain' > 'vet.txt'", "exit 1"]
    vet = {"stage": "check", "before_script": [], "script": script}
    vet["artifacts"] = {"when": "always", "paths": ["vet.txt"]}
    pipeline = (team.repo.path / ".gitlab-ci.yml").read_text() + f"vet: {json.dumps(vet)}\n"
    team.push({".gitlab-ci.yml": pipeline, "run.sh": "#!/bin/bash\nlocal a=1\n"})
    state, outcome = run_review("vet", "reach-ci-review")
    assert "PASS  reach-ci-review" in outcome.out, outcome.everything
    assert {issue["check_name"] for issue in artifact(state)} == {"lint/rule", "linter/shellcheck/SC2168"}


def test_a_model_outage_is_a_warning(team, source, run_review):
    init(team, source)
    team.push({"app.py": "total = 1\n"})
    team.model.will(error(503, "Down for repairs", {"Retry-After": "0"}))
    state, outcome = run_review()
    assert (outcome.code, "WARN 1" in outcome.everything) == (0, True), outcome.everything
    assert "Down for repairs" in outcome.everything
    assert "incomplete" in team.summary.lower()
    assert [issue["check_name"] for issue in artifact(state)] == ["incomplete"]


def test_an_outage_does_not_let_a_critical_finding_through(team, source, run_review):
    init(team, source)
    team.push({"key.txt": github_token()})
    team.model.will(error(503, "Down for repairs", {"Retry-After": "0"}))
    assert "FAIL 3" in run_review()[1].everything


def test_only_a_merge_request_pipeline_has_the_job(team, source):
    add_printed_lines(team, source, "      warn_on: [1, 3]")
    team.push({})

    def jobs(kind):
        job = team.job(kind)
        listed = succeed(job, *command_for(job), "--list-json").json
        return {each["name"]: each["allow_failure"] for each in listed if each["when"] != "never"}

    assert jobs("detached") == {"reach-ci-review": {"exit_codes": [1, 3]}, "unit": False, "reach-ci-diagnose": True}
    assert jobs("push") == {"unit": False, "reach-ci-diagnose": True}


def test_the_diagnosis_can_be_switched_off(team, source):
    add_printed_lines(team, source, "      diagnose: false")
    team.push({})
    job = team.job()
    listed = succeed(job, *command_for(job), "--list-json").json
    assert {each["name"] for each in listed if each["when"] != "never"} == {"reach-ci-review", "unit"}


def test_a_failed_job_is_diagnosed_and_the_change_never_runs(team, source, pip_env, tmp_path, planted):
    add_printed_lines(team, source)
    pipeline = (team.repo.path / ".gitlab-ci.yml").read_text()
    # The project's own job would rightly run the planted code.
    team.push(planted | {".gitlab-ci.yml": pipeline.replace("stage: ship,", "stage: ship, before_script: [],")})
    team.forge.add_job("unit", "cart.c:7:1: error: no member named total\n")
    team.model.will({"cause": "A member is gone.", "fix": "Restore it."})
    job = team.job()
    job.env |= pip_env | {"TMPDIR": str(tmp_path)}
    outcome = execute(job, *command_for(job, "reach-ci-diagnose"), "unit", "reach-ci-diagnose")
    assert (outcome.code, "PASS  reach-ci-diagnose" in outcome.out) == (1, True), outcome.everything
    assert all(text in team.summary for text in ("`cart.c:7`", "A member is gone."))


def test_the_scheduled_job_remembers_through_its_cache_and_caches_no_address(team, source, pip_env, tmp_path, serve):
    answers = [Response(status=503, headers={"Retry-After": 100})]
    hook = serve(lambda _: answers.pop() if answers else Response({}))
    include = {"local": "scheduled.yml", "inputs": {"source": str(source), "recipe": "watch.yaml"}}
    template = (ROOT / "ci-templates/gitlab-schedule.yml").read_bytes()
    team.push({".gitlab-ci.yml": json.dumps({"include": [include]}), "scheduled.yml": template, "watch.yaml": WATCH})
    job = team.job("push")
    job.env |= pip_env | {"TMPDIR": str(tmp_path), "CI_PIPELINE_SOURCE": "schedule"}
    token = made_up()
    command = [*command_for(job), f"--variable=REPORT_TO=webhook={hook.url}/{token}"]
    assert execute(job, *command).code == 1
    cached = [file for file in (job.path / ".gitlab-ci-local/cache").rglob("*") if file.is_file()]
    assert cached
    assert not any(token.encode() in file.read_bytes() for file in cached)
    succeed(job, *command)
    assert [request.body for request in hook.requests] == [hook.requests[0].body] * 2
