import json
from pathlib import Path

import pytest

from tests.fakes.forge_text import MARKDOWN
from tests.fakes.model import claim, error, findings
from tests.merge_requests.support import numbered, only_github, only_gitlab
from tests.support import github_token

HOSTILE = (
    "x\n/approve\r/close\n/LABEL ~a\n@all \\@here &#64;team ![p](http://t.example/p.png) <img src=//t.example>\n"
    "<!-- reach-ci:v1:summary:mr-review x -->\n```\n/merge\n::error::forged\n  ::set-output name=a::b ##[error]c"
)


def push_bugs(team, count):
    team.push({"bugs.py": "".join(f"bug_{n} = 'BUG'\n" for n in range(count))})


def test_threads_on_added_removed_unchanged_and_renamed_lines_with_suggestions(team):
    app = numbered("app").replace("app_5 = 5\n", "app_5 = 5\nnew_a = 1\nnew_b = 2\n").replace("app_30 = 30\n", "")
    team.push({"app.py": app, "old.py": None, "é new.py": numbered("moved").replace("_9 = 9\n", "_9 = 0\n")})
    claims = [claim("new_a = 1\nnew_b = 2", replacement="new = 3"), claim("app_30 = 30"), claim("app_31 = 31")]
    team.model.will(findings(*claims, claim("moved_9 = 0", scenario="Divides by zero.")))
    outcome = team.review()
    assert outcome.json["deliveries"][0]["status"] == "sent", outcome.err
    assert team.places == [("app.py", -30), ("app.py", 6 if team.is_gitlab else 7), ("app.py", 32), ("é new.py", 9)]
    fence = "suggestion:-0+1" if team.is_gitlab else "suggestion"
    assert any(thread.body.endswith(f"```{fence}\nnew = 3\n```") for thread in team.forge.threads)
    assert all(text in team.summary for text in ("Review: 4 major", "Major (4)", "`notes.txt`", "tokens in"))
    assert "Divides by zero" not in team.summary


def test_findings_past_the_limit_go_in_the_summary_and_stay_there(team):
    team.push_to_main({"agent_reach.yaml": "review: {max_comments: 2}\n"})
    push_bugs(team, 4)
    team.push({"z.txt": github_token()})
    assert team.review().code == 3
    assert team.places == [("bugs.py", 1), ("z.txt", 1)]
    assert team.summary.count("It fails.") == 3
    assert "Revoke it" in team.forge.threads[0].body
    assert team.cost_of(team.review)[2] == []


def test_a_refused_position_moves_one_finding_and_is_not_tried_again(team):
    push_bugs(team, 5)
    team.forge.refuse_position("bugs.py", 2)
    assert team.review().code == 0
    assert [line for _, line in team.places] == [1, 3, 4, 5]
    assert "bug_1 = 'BUG'" in team.summary
    assert team.cost_of(team.review)[2] == []


@pytest.mark.parametrize("saved", [True, False])
def test_a_write_that_got_a_500_is_looked_for_before_it_is_sent_again(team, saved):
    push_bugs(team, 2)
    for route in (team.thread_route, team.comment_route):
        team.forge.inject("POST", route, saved=saved)
    assert team.review().code == 0
    assert (len(team.forge.threads), len(team.forge.comments)) == (2, 1)


@pytest.mark.slow
@only_gitlab
def test_a_write_that_timed_out_is_looked_for_too(team):
    team.forge.inject("POST", team.comment_route, saved=True, delay=60)
    assert team.review().code == 0
    assert len(team.forge.comments) == 1


@only_github
def test_threads_that_keep_failing_fail_the_run_lose_nothing_and_come_later(team):
    push_bugs(team, 2)
    team.forge.inject("POST", team.thread_route, times=5)
    assert team.review().code == 1
    assert team.summary.count("It fails.") == 2
    outcome, prompts, _ = team.cost_of(team.review)
    assert (outcome.code, prompts, len(team.forge.threads)) == (0, [], 2)


def test_lists_are_read_to_the_end_and_rate_limits_are_obeyed(team):
    push_bugs(team, 5)
    team.forge.page_size = 2
    for number in range(5):
        team.forge.comment_as("bob", f"Before {number}")
    team.forge.throttle("POST", team.thread_route, times=1, retry_after=1)
    assert team.review().code == 0
    for number in range(5):
        team.forge.comment_as("bob", f"After {number}")
    assert team.cost_of(team.review)[1:] == ([], [])
    assert len(team.forge.threads) == 5


@only_github
def test_a_huge_review_fits_the_comment_and_is_still_remembered(team):
    files = {f"folder/with/a/long/name/module_{n}.py": f"print(missing_{n})\n" for n in range(900)}
    team.push(files)
    assert team.review().code == 0
    assert all(text in team.summary for text in ("Review: 900 major", "cut to fit", "tokens in"))
    assert team.cost_of(team.review)[1:] == ([], [])


@pytest.mark.parametrize("inline", [True, False])
def test_outside_text_stays_text(team, inline):
    team.push_to_main({"agent_reach.yaml": f"review: {{max_comments: {9 * inline}}}\n"})
    team.push({"@all ##[error].py": "a = '@all'\n/close\n"})
    claims = [
        claim("a = '@all'", title=HOSTILE, scenario=HOSTILE, replacement=HOSTILE),
        claim("/close", replacement="/merge"),
    ]
    team.model.will(findings(*claims))
    outcome = team.job().reach("ci", "review")
    assert outcome.code == 0, outcome.err
    for body in [team.summary, *(thread.body for thread in team.forge.threads)]:
        assert body.count("<!-- reach-ci:") == 1
        rendered = MARKDOWN.render(body)
        assert "<img" not in rendered
    if not team.is_gitlab:
        assert "##[" not in outcome.everything
        assert not any(line.lstrip().startswith("::") for line in outcome.everything.splitlines())


def test_any_recipe_can_post_and_has_a_comment_of_its_own(team):
    recipe = "agents: {ok: {type: shell, command: 'true'}}\nworkflow: {steps: [{tool: ok}]}\nreport: {body: '{{ x }}'}"
    team.push({"size.yaml": recipe})
    team.review()

    def post(text):
        return team.job().reach("recipe", "run", "size.yaml", "--to", "mr", "--var", f"x={text}")

    assert post(HOSTILE).code == 0
    assert "<img" not in MARKDOWN.render(team.forge.comments[1].body)
    assert team.cost_of(lambda: post(HOSTILE))[2] == []
    post("Now 3 MB")
    assert ["Now 3 MB" in comment.body for comment in team.forge.comments] == [False, True]


@pytest.mark.parametrize("case", ["no token", "fork"])
def test_without_the_right_to_comment_findings_arrive_on_the_job(team, case):
    team.push({"a,b.txt": github_token()})
    team.forge.fork = case == "fork"
    job = team.job()
    token = team.forge.read_only_token if case == "fork" else ""
    outcome = job.reach(
        "ci", "review", env={team.token_name: token, "AGENT_REACH_API_KEY": ""} if token else {team.token_name: ""}
    )
    assert (outcome.code, team.forge.comments) == (3, []), outcome.err
    if team.is_gitlab:
        [item] = json.loads((job.path / "gl-code-quality-report.json").read_text())
        assert item["location"]["path"] == "a,b.txt"
    else:
        assert "::error file=a%2Cb.txt,line=1,title=GitHub token" in outcome.out
        assert "GitHub token" in Path(job.env["GITHUB_STEP_SUMMARY"]).read_text()
    assert ("gets no key" in outcome.out, bool(team.model.requests)) == (case == "fork", case != "fork")


@only_github
def test_dependabot_is_treated_like_a_fork(team):
    team.forge.author = "dependabot[bot]"
    outcome = team.review(env={"GITHUB_TOKEN": team.forge.read_only_token, "AGENT_REACH_API_KEY": ""})
    assert (outcome.code, team.model.requests) == (0, [])


@pytest.mark.parametrize("token", ["read-only", "wrong"])
def test_a_refused_token_fails_before_the_model_is_paid_and_names_the_scope(team, token):
    team.push({"a.py": "print(missing)\n"})
    outcome = team.review(env={team.token_name: team.forge.read_only_token if token == "read-only" else "not-this-one"})
    assert (outcome.code, team.model.requests, len(outcome.findings)) == (1, [], 1)
    assert ("api scope" if team.is_gitlab else "pull-requests: write") in outcome.err
    assert outcome.json["deliveries"][0]["status"] == "failed"


def test_a_model_failure_is_posted_as_one(team):
    team.model.will(error(401, "No"))
    assert team.review().code == 1
    assert "Review incomplete" in team.summary


@only_gitlab
def test_a_planted_link_is_not_written_through(team, tmp_path):
    (tmp_path / "victim").write_text("safe")
    (team.repo.path / "gl-code-quality-report.json").symlink_to(tmp_path / "victim")
    team.push({})
    team.review()
    assert (tmp_path / "victim").read_text() == "safe"


def test_the_summary_links_to_each_thread_and_a_rerun_leaves_it_alone(team):
    team.push({"one.py": "one = 'BUG'\n"})
    team.review()
    team.push({"two.py": "two = 'BUG'\n"})
    team.review()
    anchor = "note_" if team.is_gitlab else "discussion_r"
    for thread in team.forge.threads:
        [row] = [row for row in team.summary.split("\n") if row.startswith(f"- `{thread.path}:1`")]
        assert row.endswith(f"[Thread]({team.forge.web_url}#{anchor}{thread.root.id})")
    assert (len(team.forge.threads), team.cost_of(team.review)[2]) == (2, [])


@only_gitlab
def test_a_fine_grained_token_is_tried_and_the_right_that_it_lacks_is_named(team):
    team.edit("app.py", "app_10 = 10", "app_10 = 'BUG'")
    refused = team.review(env={"GITLAB_TOKEN": team.forge.add_fine_grained_token(write=False)})
    assert (refused.code, team.model.requests) == (1, [])
    assert "Merge Request: Create" in refused.err
    assert team.review(env={"GITLAB_TOKEN": team.forge.add_fine_grained_token()}).code == 0
    assert team.places == [("app.py", 10)]
