"""`ci diagnose` in a pipeline, against the fake forges."""

import json
import re
import shutil
import ssl
from pathlib import Path

import trustme

from tests.fakes.forge_jobs import PIPELINE_ID
from tests.fakes.model import error
from tests.merge_requests.support import only_github, only_gitlab
from tests.support import github_token

ADVICE = {"cause": "The total is off by one.\n/merge\n@all", "fix": "Round it in `cart.py`."}


def failing(test="test_total", seconds=1.5):
    return f"cart.py:8: AssertionError\nFAILED test_cart.py::{test} - assert 3 == 4\n1 failed in {seconds}s\n"


def diagnose(job, *arguments, **options):
    return job.reach("ci", "diagnose", "--format", "json", *arguments, **options)


def without_model(job):
    del job.env["AGENT_REACH_MODEL"]
    return job


def test_one_comment_is_posted_left_alone_edited_and_taken_back(team):
    team.model.will(ADVICE)
    team.forge.page_size = 2
    team.forge.add_job("lint", state="passed")
    team.forge.add_job("flaky", failing("test_old"), is_retried=True)
    unit = team.forge.add_job("unit", failing(), step="Unit tests")
    outcome, [prompt], [_] = cost(team)
    assert outcome.code == 0, outcome.err
    assert "assert 3 == 4" in prompt
    assert all(
        text in team.summary for text in ("1 job failed", "`test_cart.py::test_total`", "`cart.py:8`", "off by one")
    )
    assert outcome.json["report"]["data"]["steps"] == ([] if team.is_gitlab else ["Unit tests"])

    team.push({"other.txt": "A push that fixes nothing.\n"})
    unit.id, unit.log = unit.id + 1, failing(seconds=2.25).encode()
    outcome, prompts, writes = cost(team)
    assert (prompts, writes, outcome.json["report"]["data"]["fix"]) == ([], [], ADVICE["fix"])

    unit.log = failing("test_tax").encode()
    assert len(cost(team)[1]) == 1
    assert ("test_tax" in team.summary, "test_total" in team.summary) == (True, False)

    unit.state = "passed"
    assert cost(team)[1] == []
    assert "## No job failed\n" in team.summary


def cost(team):
    """Without the empty POST by which a token is tried."""
    outcome, prompts, writes = team.cost_of(lambda: diagnose(team.job()))
    return outcome, prompts, [write for write in writes if write.json]


@only_gitlab
def test_it_has_a_comment_of_its_own_needs_no_clone_and_leaves_the_reviews_job_alone(team):
    team.review()
    team.forge.add_job("reach-ci-review", "error: a finding\n")
    team.forge.add_job("extra", failing(), may_fail=True)
    team.forge.add_job("slow", state="running")
    outcome, prompts, writes = cost(team)
    assert (outcome.code, prompts, writes) == (0, [], [])
    assert outcome.json["report"]["title"] == "No other job has failed so far, with 1 still to finish"

    team.forge.add_job("unit", failing())
    job = without_model(team.job())
    shutil.rmtree(job.path / ".git")
    assert diagnose(job).code == 0
    assert ["test_total" in comment.body for comment in team.forge.comments] == [False, True]
    assert not (job.path / "gl-code-quality-report.json").exists()


def test_a_branch_pipeline_prints_and_posts_nothing(team):
    team.forge.add_job("unit", failing())
    outcome = without_model(team.job("push")).reach("ci", "diagnose")
    assert (outcome.code, team.forge.writes) == (0, [])
    assert all(text in outcome.everything for text in ("test_total", "No model took part", "nothing will be posted"))


def test_from_a_laptop_the_address_leads_to_the_latest_pipeline(team):
    team.forge.add_job("unit", failing())
    options = {"env": {team.token_name: team.forge.token}}
    outcome = diagnose(team.repo, "--mr", team.forge.web_url, **options)
    assert (outcome.code, "test_total" in team.summary) == (0, True), outcome.err
    team.forge.jobs.clear()
    outcome = diagnose(team.repo, "--mr", team.forge.web_url, "--dry-run", **options)
    assert (outcome.code, "no pipeline has run" in outcome.err) == (1, True)


def test_a_refusal_names_the_scope_and_never_reads_as_no_failure(team):
    team.forge.add_job("unit", failing())
    token = team.forge.add_token(scopes=["read_repository"]) if team.is_gitlab else team.forge.add_token()
    team.forge.grants[token].reads_jobs = False
    for given in (token, ""):
        outcome = team.job("push").reach("ci", "diagnose", env={team.token_name: given})
        assert (outcome.code, "No job" in outcome.everything) == (1, False)
        assert ("read_api" if team.is_gitlab else "actions: read") in outcome.err
    assert f"{team.token_name} is not set" in outcome.err


@only_github
def test_logs_that_cannot_be_read_fail_the_run_and_the_rest_is_reported(team):
    team.forge.add_job("expired", None)
    team.forge.add_job("unit", failing())
    team.forge.jobs[0].step = "An earlier step of this job"
    outcome = diagnose(without_model(team.job()))
    assert outcome.code == 1
    assert all(text in team.summary for text in ("3 jobs failed", "incomplete", "test_total", "An earlier step"))
    assert all(text in outcome.err for text in ("no log of expired", "review is still running"))


@only_github
def test_the_redirect_carries_no_token_and_a_broken_download_is_repeated(team):
    team.forge.add_job("unit", "Building\n" * 50 + failing())
    team.forge.log_store.cut_short = 1
    job = without_model(team.job())
    (job.home / ".netrc").write_text("machine 127.0.0.1 login me password mine\n")
    outcome = diagnose(job, "--dry-run")
    assert (outcome.code, outcome.json["report"]["data"]["tests"]) == (0, ["test_cart.py::test_total"])
    assert [request.headers["Authorization"] for request in team.forge.log_store.requests] == [None, None]
    assert "sig=" not in outcome.everything


@only_github
def test_a_workflow_run_event_means_the_run_that_ended_and_a_lone_cancelled_job_counts(team):
    team.forge.add_job("slow", "##[error]The operation was canceled.\n", state="cancelled", pipeline=PIPELINE_ID - 1)
    job = without_model(team.job("push"))
    Path(job.env["GITHUB_EVENT_PATH"]).write_text(json.dumps({"workflow_run": {"id": PIPELINE_ID - 1}}))
    assert diagnose(job, env={"GITHUB_EVENT_NAME": "workflow_run"}).json["report"]["title"] == "1 job did not finish"


@only_gitlab
def test_child_pipelines_are_followed_and_jobs_that_fail_alike_share_the_budget(team):
    team.forge.add_job("child", starts=PIPELINE_ID + 1)
    team.forge.add_job("hidden", starts=PIPELINE_ID + 2)
    team.forge.add_job("stuck", reason="stuck_or_timeout_failure")
    for name, test in (("a", "test_total"), ("b", "test_total"), ("c", "test_tax")):
        team.forge.add_job(name, "Building the shop\n" * 300 + failing(test), pipeline=PIPELINE_ID + 1)
    report = diagnose(without_model(team.job()), "--var", "budget=2000").json["report"]
    text = report["data"]["excerpt"]
    assert (re.findall("== (.*) ==", text), len(text) <= 2000) == (["child / a, child / b", "child / c"], True)
    assert all(each in report["markdown"] for each in ("stuck or timeout", "token cannot read", "test_tax"))


@only_gitlab
def test_a_model_failure_still_gives_the_report_and_the_next_run_asks_again(team):
    team.forge.add_job("unit", failing())
    team.model.will(error(401, "No"), ADVICE)
    assert diagnose(team.job()).code == 1
    assert all(text in team.summary for text in ("test_total", "because the model failed"))
    assert diagnose(team.job()).code == 0
    assert ("off by one" in team.summary, "model failed" in team.summary) == (True, False)


def test_a_log_stays_text_and_its_secrets_stay_in(team):
    secret = github_token()
    acts = "```\n/close\n@all <img src=x>\n  ::add-mask::a\n##[stop-commands]b\n````\n"
    team.forge.add_job("@all `x`\n/close", f"{acts}error: {secret} {team.forge.token}\n{failing('test_`@all`')}")
    team.model.will(ADVICE)
    outcome = team.job().reach("ci", "diagnose")
    assert outcome.code == 0, outcome.err
    everywhere = outcome.everything + team.summary + team.model.prompts[0]
    assert (secret in everywhere, team.forge.token in everywhere, "<img src=x>" in team.summary) == (False, False, True)
    assert team.is_gitlab or not re.search(r"(?m)^\s*::|##\[", outcome.everything)


def test_jobs_and_logs_are_read_from_an_instance_with_its_own_ca(team, tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    team.restart(tls=tls)
    team.forge.add_job("unit", failing())
    job = without_model(team.job("push"))
    assert "certificate" in diagnose(job).everything.lower()
    name = "CI_SERVER_TLS_CA_FILE" if team.is_gitlab else "NODE_EXTRA_CA_CERTS"
    outcome = diagnose(job, env={name: str(tmp_path / "ca.pem")})
    assert (outcome.code, "test_total" in outcome.out) == (0, True), outcome.err


def test_a_long_excerpt_is_folded_and_a_short_one_is_not(team):
    unit = team.forge.add_job("unit", failing())
    diagnose(without_model(team.job()))
    assert "<details>" not in team.summary
    unit.log = "".join(f"src/m{number}.c:1:3: error: no name </details>\n" for number in range(150)).encode()
    diagnose(without_model(team.job()))
    shown, folded = team.summary.split("<details>")
    assert ("`src/m0.c:1`" in shown, "error: no name" in shown) == (True, False)
    assert re.match(r"<summary>\d+ lines</summary>\n\n```text\nsrc/m0.c[^`]+\n```\n\n</details>\n\n", folded)
