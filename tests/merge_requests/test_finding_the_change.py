import ssl

import pytest
import trustme

from tests.merge_requests.support import numbered, only_github, only_gitlab
from tests.support import Folder, github_token

HIDE = "review: {ignore: [%s]}\n"


@pytest.mark.parametrize("kind", [0, 1], ids=["plain", "merged-or-target"])
@pytest.mark.parametrize("fork", [False, True], ids=["branch", "fork"])
def test_the_true_base_and_head_from_a_shallow_clone_with_the_targets_settings(team, kind, fork):
    team.forge.fork = fork
    team.forge.title, team.forge.description = "Add totals", "Because of tax."
    team.push_to_main({"app.py": "shifted = 1\n" + numbered("app"), "agent_reach.yaml": HIDE % "skip.py"})
    team.edit("app.py", "app_30 = 30", "app_30 = 'BUG'")
    team.push({"skip.py": "BUG\n", "agent_reach.yml": HIDE % "app.py", ".env": "AGENT_REACH_MODEL=nope\n"})
    job = team.job(team.forge.kinds[kind])
    before = job.git("rev-parse", "HEAD"), job.git("for-each-ref")
    outcome = job.review()
    assert outcome.code == 0, outcome.err
    assert set(outcome.files) == {"app.py", "notes.txt", "skip.py", "agent_reach.yml", ".env"}
    assert team.places == [("app.py", 30)]
    assert "Add totals" in team.model.prompts[0]
    assert "Because of tax." in team.model.prompts[0]
    assert (job.git("rev-parse", "HEAD"), job.git("for-each-ref")) == before


def test_a_long_history_that_merged_the_target_in(team):
    team.push_to_main({"main-1.py": "print(missing)\n"})
    team.repo.git("merge", "--quiet", "--no-edit", "main")
    for _ in range(55):
        team.repo.git("commit", "--quiet", "--allow-empty", "--message", "Work")
    team.push({"mine.py": "a = 1\n"})
    team.push_to_main({"main-2.py": "print(missing)\n"})
    assert set(team.review().files) == {"notes.txt", "mine.py"}


def test_a_private_repository_is_fetched_with_our_token(team):
    team.forge.private = True
    outcome = team.job(persist_credentials=False).review()
    assert outcome.code == 0, outcome.err
    failed = team.job(persist_credentials=False).review(env={team.token_name: ""})
    assert failed.code == 1
    assert "cannot fetch" in failed.err


def test_a_full_clone_stays_full(team):
    job = team.job(depth=0)
    assert job.review().code == 0
    assert job.git("rev-parse", "--is-shallow-repository") == "false"


def test_a_self_hosted_instance_below_a_path_with_its_own_ca(team, tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    team.restart(tls=tls, prefix="/gitlab" if team.is_gitlab else "/api/v3")
    assert "certificate" in team.review().err.lower()
    name = "CI_SERVER_TLS_CA_FILE" if team.is_gitlab else "NODE_EXTRA_CA_CERTS"
    outcome = team.review(env={name: str(tmp_path / "ca.pem")})
    assert outcome.code == 0, outcome.err
    assert "Review" in team.summary


@pytest.mark.parametrize("in_clone", [True, False])
def test_a_laptop_does_the_same_by_url(team, tmp_path, in_clone):
    team.restart(prefix="/gitlab" if team.is_gitlab else "/api/v3")
    team.edit("app.py", "app_5 = 5", "app_5 = 'BUG'")
    laptop = Folder(tmp_path / "laptop", tmp_path / "laptop-home")
    if in_clone:
        laptop.git("clone", "--quiet", "--single-branch", team.forge.clone_url, ".")
    laptop.write({".env": f"{team.token_name}={team.forge.token}\n"})
    outcome = laptop.review("--mr", f"{team.forge.web_url}/diffs#note", env=team.model.env())
    assert outcome.code == 0, outcome.err
    assert team.places == [("app.py", 5)]
    _, prompts, writes = team.cost_of(team.review)
    assert (prompts, writes) == ([], [])


def test_a_push_pipeline_says_so_and_reviews_the_pushed_commits(team):
    team.push({"pushed.py": "print(missing)\n"})
    outcome = team.job("push").review()
    assert (list(outcome.files), team.forge.writes) == (["pushed.py"], [])
    assert "no merge request's pipeline" in outcome.err


@only_gitlab
def test_a_new_branchs_pipeline_reviews_all_that_the_default_branch_lacks(team):
    team.push({"pushed.py": "a = 1\n"})
    assert set(team.job("push").review(env={"CI_COMMIT_BEFORE_SHA": "0" * 40}).files) == {"notes.txt", "pushed.py"}


def test_a_job_that_a_push_overtook_posts_nothing_and_exits_by_its_findings(team):
    team.push({"key.txt": github_token()})
    job = team.job()
    team.push({"later.txt": "x\n"})
    outcome = job.review()
    assert (outcome.code, team.forge.writes) == (3, [])
    assert "its head is now" in outcome.err


@only_gitlab
def test_diff_refs_that_come_late_are_waited_for(team):
    team.edit("app.py", "app_5 = 5", "app_5 = 'BUG'")
    team.forge.reads_without_diff_refs = 2
    assert team.review().code == 0
    assert team.places == [("app.py", 5)]


def test_any_recipe_in_the_pipeline_ignores_the_checkouts_settings(team):
    recipe = "agents: {say: {type: shell, command: echo}}\nworkflow: {steps: [{tool: say, input: {args: ['{{ x }}']}}]}"
    team.push({".env": "X=planted\n", "agent_reach.yaml": "not: [valid", "job.yaml": recipe})
    assert 'nothing supplies "x"' in team.job().reach("recipe", "run", "job.yaml").err
    outcome = team.job().reach("recipe", "run", "job.yaml", "--var", "x=1")
    assert (outcome.code, team.forge.writes) == (0, [])
    assert "Ignored agent_reach.yaml" in outcome.err


@only_github
def test_named_refs_and_dry_runs_post_nothing(team):
    assert team.job(depth=0).review("--base", "origin/main").code == 0
    assert team.review("--dry-run").code == 0
    assert team.forge.writes == []
