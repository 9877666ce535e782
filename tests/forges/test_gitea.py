"""Against a real Gitea."""

import pytest

from reach_ci.core.deadline import Deadline
from reach_ci.core.events import say_nothing
from reach_ci.forges import marker
from reach_ci.forges.locate import from_url
from reach_ci.forges.platform import connect
from tests.fakes.model import claim, findings
from tests.forges.gitea_project import ActionsRunner, GiteaProject
from tests.merge_requests.support import flags_marked_lines
from tests.server.support import Running
from tests.support import made_up, wait_until

pytestmark = pytest.mark.slow

TWO_JOBS = """
    on: pull_request
    jobs:
      test: {runs-on: ubuntu-latest, steps: [{run: pytest}]}
      diagnose: {runs-on: ubuntu-latest, needs: [test], if: failure(), steps: [{run: agent-reach ci diagnose}]}
"""


@pytest.fixture
def project(gitea, repo, model):
    model.will(flags_marked_lines)
    return GiteaProject(gitea, repo)


@pytest.fixture
def laptop(project, model):
    folder = project.new_folder()
    folder.env |= model.env() | {"GITEA_TOKEN": project.gitea.tokens["reach"]}
    return folder


def with_workflow(project):
    assert project.repo.reach("ci", "init", "gitea", "--source", "https://git.example/reach-ci.git").code == 0
    return ActionsRunner(project)


def test_a_pull_request_from_opening_to_force_push_in_its_pipeline(project, model):
    runner = with_workflow(project)
    project.push({})
    project.repo.git("branch", "--force", "main")  # A comment starts the default branch's workflow.
    project.repo.git("push", "--quiet", project.origin, "main")

    def review(event="pull_request"):
        # Gitea may take a push from just before the opening for news too, and start a job more.
        while (job := runner.next_job()).env["GITHUB_EVENT_NAME"] != event:
            pass
        calls = len(model.requests)
        outcome = job.review("--fail-on", "major", env=model.env())
        return outcome.code, len(model.requests) - calls

    project.edit("app_5 = 5", "app_5 = 'BUG'")
    project.open()
    job = runner.next_job()
    assert job.review(env=model.env()).code == 0
    [first] = project.line_comments
    assert (first["path"], first["position"], first["user"]["login"]) == ("app.py", 5, "gitea-actions")
    assert first["html_url"] in project.summary
    assert "suggestion" not in first["body"]
    assert job.review(env=model.env()).json["deliveries"][0]["status"] == "unchanged"

    project.ask("bob", "POST", "/issues/1/comments", body="@reach-ci is it bad?")
    assert review("issue_comment") == (3, 1)
    assert project.comments[-1]["body"].endswith("It still fails.")
    project.reply("ann", first, "Is it?")
    assert review("issue_comment") == (3, 1)
    assert project.line_comments[-1]["body"].endswith("It still fails.")

    project.edit("app_40 = 40", "app_40 = 'BUG too'")
    assert review()[0] == 3
    [second] = [each for each in project.line_comments if each["position"] == 40]

    project.edit("app_5 = 'BUG'", "app_5 = 6")
    assert review()[0] == 3
    assert "**Fixed**" in project.line_comments[0]["body"]

    project.resolve("bob", second)
    before = [each["body"] for each in project.line_comments]
    project.repo.git("reset", "--quiet", "--soft", "main")
    head = project.push({})
    assert review() == (0, 0)
    assert [each["body"] for each in project.line_comments] == before
    assert head[:10] in project.summary


def test_one_server_follows_an_organisations_pull_request_by_its_webhooks(gitea, repo, model):
    model.will(flags_marked_lines)
    gitea.ask("ann", "POST", "/orgs", username="shops")
    project, secret = GiteaProject(gitea, repo, "shops"), made_up(32)
    env = {"AGENT_REACH_WEBHOOK_SECRET": secret, "GITEA_URL": gitea.url, "GITEA_TOKEN": gitea.tokens["reach"]}
    with Running(project.new_folder(), env=env | model.env(), token=made_up(32)) as server:
        hook = {"url": f"{server.url}/hooks/gitea", "content_type": "json", "secret": secret}
        gitea.ask("ann", "POST", "/orgs/shops/hooks", type="gitea", active=True, events=["pull_request"], config=hook)

        def reviewed(times):
            wait_until(lambda: server.log.count(": ok\n") >= times, 60)
            return project.summary

        project.edit("app_5 = 5", "app_5 = 'BUG'")
        project.open()
        assert "Wrong result" in reviewed(1)
        project.reply("bob", project.line_comments[0], "Is it?")
        reviewed(2)
        assert project.line_comments[-1]["body"].endswith("\nIt still fails.")
        assert project.edit("app_40 = 40", "app_40 = 'BUG too'")[:10] in reviewed(3)
        assert project.edit("app_5 = 'BUG'", "app_5 = 6")[:10] in reviewed(4)
        project.repo.git("reset", "--quiet", "--soft", "main")
        calls = len(model.requests)
        project.push({})
        reviewed(5)
        assert len(model.requests) == calls
        threads = [each for each in project.line_comments if ":thread:" in each["body"]]
        assert [(each["position"], "**Fixed**" in each["body"]) for each in threads] == [(5, True), (40, False)]
        # Each of our own comments and edits came back as a call too.
        assert server.log.count("/hooks/gitea 202") == 5
        assert server.log.count("/hooks/gitea 200") >= 5


def test_by_address_it_reviews_describes_and_tries_the_token(project, laptop, model):
    project.edit("app_5 = 5", "app_5 = 'BUG'")
    project.open()
    model.will(findings(claim("app_5 = 'BUG'", path="app.py", line=5, scenario="Ask @bob; it closes #1.")))
    assert "belongs to reach, and may comment" in laptop.reach("doctor", "--mr", project.url).out
    assert laptop.review("--mr", f"{project.url}/files").code == 0
    assert [each["user"]["login"] for each in project.comments + project.line_comments] == ["reach", "reach"]
    text = {"Text": project.line_comments[0]["body"], "Mode": "comment", "Context": f"/{project.name}"}
    page = project.gitea.send("bob", "POST", "/markup", **text).text
    assert "Ask @" in page
    assert "reach-ci:" not in page
    assert "/bob" not in page

    assert laptop.reach("ci", "describe", "--mr", project.url, env={"AGENT_REACH_MODEL": ""}).code == 0
    assert project.ask("ann", "GET", "/pulls/1")["body"].startswith(f"By Ann.\n\n{marker.START}")


def test_a_token_that_lacks_a_scope_pays_no_model(project, laptop, model):
    project.edit("app_5 = 5", "app_5 = 'BUG'")
    project.open()
    token = project.gitea.new_token("reach", "write:repository", "read:issue", "read:user")
    outcome = laptop.review("--mr", project.url, env={"GITEA_TOKEN": token})
    assert (outcome.code, model.requests) == (1, [])
    assert "write:issue" in outcome.err


def draft(project, user, text):
    comments = [{"path": "app.py", "new_position": 5, "body": text}]
    project.ask(user, "POST", "/pulls/1/reviews", event="PENDING", body="Unsent", comments=comments)


def test_nobodys_unsent_review_is_published_and_our_own_leavings_go(project, laptop, model):
    runner = with_workflow(project)
    project.edit("app_5 = 5", "app_5 = 'BUG'")
    project.open()
    draft(project, "bob", "Not ready to say this")
    assert "unsent review" in runner.next_job().review(env=model.env()).err
    assert "unsent review" in laptop.review("--mr", project.url, env={"GITEA_TOKEN": project.gitea.tokens["bob"]}).err
    assert project.line_comments == []
    assert all("Wrong result" in each["body"] for each in project.comments)

    draft(project, "reach", marker.write("mr-review", marker.ThreadState()))
    assert laptop.review("--mr", project.url).code == 0
    [thread] = project.line_comments
    assert "Wrong result" in thread["body"]


def test_a_finding_that_an_unsent_review_kept_out_gets_its_thread_later(project, laptop):
    project.edit("app_5 = 5", "app_5 = 'BUG'")
    project.edit("app_40 = 40", "app_40 = 'BUG too'")
    project.open()
    draft(project, "reach", "A person's, under the same account")
    outcome = laptop.review("--mr", project.url)
    assert (outcome.code, outcome.err.count("unsent review"), project.line_comments) == (0, 1, [])
    [unsent] = project.ask("reach", "GET", "/pulls/1/reviews")
    assert project.gitea.send("reach", "DELETE", f"/repos/{project.name}/pulls/1/reviews/{unsent['id']}").ok
    assert laptop.review("--mr", project.url).code == 0
    assert [each["html_url"] in project.summary for each in project.line_comments] == [True, True]


def test_a_job_starts_when_a_draft_is_ready_or_a_label_is_taken_off(project):
    runner = with_workflow(project)
    project.edit("app_5 = 5", "app_5 = 6")
    project.open()

    def wait_for_a_job(is_it):
        runner.next_job()
        while not is_it(runner.task["context"]["event"]):
            runner.next_job()

    project.ask("ann", "PATCH", "/pulls/1", title="WIP: Change the shop")
    wait_for_a_job(lambda event: event["pull_request"]["draft"])
    project.ask("ann", "PATCH", "/pulls/1", title="Change the shop")
    wait_for_a_job(lambda event: event["action"] == "edited" and not event["pull_request"]["draft"])
    label = project.ask("ann", "POST", "/labels", name="skip-review", color="#000000")["id"]
    project.ask("ann", "POST", "/issues/1/labels", labels=[label])
    wait_for_a_job(lambda event: event["pull_request"]["labels"])
    assert project.gitea.send("ann", "DELETE", f"/repos/{project.name}/issues/1/labels/{label}").ok
    wait_for_a_job(lambda event: event["action"].startswith("label") and not event["pull_request"]["labels"])


def test_lists_are_read_to_their_end_and_only_our_own_comments_count(project):
    project.edit("app_5 = 5", "app_5 = 6")
    project.open()
    ours = marker.write("mr-review", marker.ThreadState())
    for user, line in [("bob", 1), *(("reach", line) for line in range(1, 8))]:  # A page holds five here.
        comments = [{"path": "app.py", "new_position": line, "body": ours}]
        project.ask(user, "POST", "/pulls/1/reviews", event="COMMENT", comments=comments)
        project.ask(user, "POST", "/issues/1/comments", body=f"{ours}\n{line}")
    forge = connect(from_url(project.url)[0], project.gitea.tokens["reach"], Deadline(60), say_nothing)
    assert [sum(comment.is_ours for comment in each.comments) for each in forge.discussions()] == [7, 0, *[1] * 7]


def test_replies_and_commands_are_answered_once(project, laptop, model):
    def review():
        calls = len(model.requests)
        return laptop.review("--mr", project.url, "--fail-on", "major").code, model.prompts[calls:]

    project.edit("app_5 = 5", "app_5 = 'BUG'")
    project.open()
    project.ask("ann", "PUT", "/collaborators/admin1", permission="read")
    review()
    model.will({"reply": "Agreed.", "withdraw": True})
    project.reply("ann", project.line_comments[0], "It is meant.")
    project.ask("admin1", "POST", "/issues/1/comments", body="@reach review in full")
    code, [_] = review()
    assert (code, "stays for now" in project.line_comments[2]["body"]) == (3, True)
    assert "Only people who may write" in project.comments[-1]["body"]
    assert review() == (3, [])

    project.reply(
        "bob", project.line_comments[2], "It is a placeholder."
    )  # To the answer, which is a review of its own.
    code, [prompt] = review()
    assert (code, "It is meant." in prompt, "A reviewer wrote, and waits" in prompt) == (0, True, True)
    assert review() == (0, [])
    assert ["Withdrawn" in each["body"] for each in project.line_comments] == [True, False, False, False, True]
    assert {each["position"] for each in project.line_comments} == {5}


def test_a_failed_job_is_diagnosed(project):
    project.repo.write({".gitea/workflows/test.yml": TWO_JOBS})
    runner = ActionsRunner(project)
    project.edit("app_5 = 5", "app_5 = 6")
    project.open()
    runner.next_job()
    runner.fail_job("Collecting tests", "ModuleNotFoundError: No module named 'basket'")
    outcome = runner.next_job().reach("ci", "diagnose")
    assert outcome.code == 0, outcome.err
    assert "No module named 'basket'" in project.summary
