"""A server that forges call. The forges here are the fakes; tests/forges/test_gitea.py has a real one's calls."""

import hmac
import json
import threading
from base64 import b64encode
from contextlib import ExitStack
from urllib.parse import urlencode

import pytest

from reach_ci.config.project import Project
from reach_ci.core.deadline import Deadline
from reach_ci.forges import marker
from reach_ci.forges.platform import platform_of
from reach_ci.forges.webhook import WebhookCall
from reach_ci.git.repository import Repository
from tests.fakes.forge_hooks import HookEvents
from tests.fakes.server import Response
from tests.merge_requests.support import flags_marked_lines, only_github, only_gitlab
from tests.server.support import Running
from tests.store.support import DATABASE
from tests.support import Folder, made_up, wait_until

SECRET_VARIABLE = "AGENT_REACH_WEBHOOK_SECRET"
SECRET = made_up(32)
OURS = marker.write("mr-review", marker.ThreadState())


def gitlab_event(project="a/b", note=None, changes=None, **fields):
    event = {"project": {"path_with_namespace": project}, "changes": changes or {}}
    if note is None:
        change = {"iid": 1, "state": "opened", "action": "open"} | fields
        return "", event | {"object_kind": "merge_request", "object_attributes": change}
    about = {"merge_request": {"iid": 1, "state": "opened"}, "object_attributes": {"note": note} | fields}
    return "", event | {"object_kind": "note"} | about


def github_event(project="a/b", name="pull_request", action="opened", **fields):
    subject = {} if "issue" in fields else {"pull_request": {"number": 1, "state": "open"}}
    return name, {"action": action, "repository": {"full_name": project}} | subject | fields


def signed(forge, name, body, secret=SECRET):
    signature = hmac.new(secret.encode(), body, "sha256").hexdigest()
    return {
        "gitlab": {"x-gitlab-token": secret},
        "github": {"x-hub-signature-256": f"sha256={signature}", "x-github-event": name},
        "gitea": {"x-forgejo-signature": signature, "x-forgejo-event": name},
    }[forge]


class Hooked:
    """A server in a folder of its own, for the team's forge."""

    def __init__(self, team, place, cleanup):
        self.team, self._cleanup = team, cleanup
        self.forge = "gitlab" if team.is_gitlab else "github"
        self.folder = Folder(place / "server", place / "server-home")
        self.folder.env |= {SECRET_VARIABLE: SECRET, f"{self.forge.upper()}_URL": team.forge.server_url}
        self.folder.write({".env": "".join(f"{name}={value}\n" for name, value in team.model.env().items())})
        self.folder.env[team.token_name] = team.forge.token

    def start(self, *arguments):
        self.server = self._cleanup.enter_context(Running(self.folder, *arguments, token=made_up(32)))

    def call(self, delivery=None, project=None, secret=SECRET, **more):
        name, event = (gitlab_event if self.team.is_gitlab else github_event)(project or self.team.forge.project)
        return self.send(name, event | more, delivery, secret)

    def send(self, name, event, delivery=None, secret=SECRET):
        body, delivery = json.dumps(event).encode(), delivery or made_up()
        headers = {"Authorization": None, "X-GitHub-Delivery": delivery, "Idempotency-Key": delivery}
        return self.server.post(
            f"/hooks/{self.forge}", data=body, headers=headers | signed(self.forge, name, body, secret)
        )

    def queue(self, **options):
        answer = self.call(**options)
        assert answer.status_code == 202, answer.text
        return answer.json()["task_id"]

    def review(self, **options):
        return self.server.ended(self.queue(**options))["result"]


@pytest.fixture
def hooked(team, tmp_path):
    team.edit("app.py", "app_5 = 5", "app_5 = 'BUG'")
    with ExitStack() as cleanup:
        yield Hooked(team, tmp_path, cleanup)


def test_a_signed_call_gets_one_review_from_the_forge_in_the_settings(hooked, team, serve):
    elsewhere = serve(lambda request: Response({}))
    hooked.start()
    assert hooked.call(secret=made_up(32)).status_code == 401
    for project in ("../../x", "a/b?c", "a/b/-/c", "a", f"{elsewhere.url}/a/b", "a/b\n"):
        assert hooked.call(project=project).status_code == 400
    assert team.forge.requests == []

    addresses = dict.fromkeys(("url", "html_url", "web_url", "clone_url", "git_http_url"), elsewhere.url)
    project = addresses | {"full_name": team.forge.project, "path_with_namespace": team.forge.project}
    result = hooked.review(delivery="one", repository=project, **addresses)
    assert result["status"] == "ok", result["errors"]
    assert (team.places, elsewhere.requests) == ([("app.py", 5)], [])

    asked = len(team.forge.requests)
    assert hooked.review(delivery="one") == result
    assert len(team.forge.requests) == asked
    assert team.cost_of(hooked.review)[1:] == ([], [])


def test_a_push_and_a_reply_each_start_a_review_and_our_own_writes_none(hooked, team):
    events = HookEvents(team.forge)

    def deliver():
        answers = [hooked.send(*event) for event in events.new()]
        assert all(
            hooked.server.ended(each.json()["task_id"])["status"] == "ok" for each in answers if each.status_code == 202
        )
        return {each.status_code for each in answers}

    hooked.start()
    team.edit("app.py", "app_40 = 40", "app_40 = 'BUG'")
    assert (deliver(), deliver()) == ({202}, {200})
    team.edit("app.py", "app_40 = 'BUG'", "app_40 = 41")
    assert (deliver(), deliver()) == ({202}, {200})
    team.job().reach("ci", "describe", env={"AGENT_REACH_MODEL": ""})
    assert deliver() == {200}
    team.edit("app.py", "app_50 = 50", "app_50 = 'BUG'")
    assert (deliver(), deliver()) == ({202}, {200})
    team.forge.reply_as("bob", thread := team.forge.threads[-1], "Is it?")
    assert (deliver(), deliver()) == ({202}, {200})
    assert [each.body.rpartition("\n")[2] for each in thread.replies] == ["Is it?", "It still fails."]


@only_gitlab
@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_one_review_of_a_merge_request_runs_at_a_time_and_the_newest_waits(hooked, team, store, request):
    go = threading.Event()
    team.model.will(lambda body: go.wait(60) and flags_marked_lines(body))
    with ExitStack() as cleanup:
        cleanup.callback(go.set)
        if store == "postgres":
            hooked.folder.env[DATABASE] = request.getfixturevalue("database_url")
            for number in range(2):
                worker = cleanup.enter_context(hooked.folder.start("worker", "--alive-file", f"alive{number}"))
                cleanup.callback(worker.kill)
        hooked.start()
        first = hooked.queue()
        wait_until(lambda: team.model.requests, 60)
        head = team.edit("app.py", "app_40 = 40", "app_40 = 'BUG'")
        overtaken, newest = hooked.queue(), hooked.queue()
        # Queued last, so by its end the others have had their chance to start.
        assert hooked.review(project="no/such")["status"] == "failed"
        assert [hooked.server.task(each)["status"] for each in (first, overtaken, newest)] == [
            "running",
            "ok",
            "queued",
        ]
        go.set()
        assert hooked.server.ended(newest)["status"] == "ok"
    assert "Nothing was posted" in hooked.server.task(first)["result"]["deliveries"][0]["detail"]
    assert hooked.server.task(overtaken)["started"] is None
    assert team.places == [("app.py", 5), ("app.py", 40)]
    assert head[:10] in team.summary


@only_github
def test_a_project_decides_its_review_and_nothing_else(hooked, team, serve):
    elsewhere = serve(lambda request: Response({}))
    hooked.folder.env["PLAIN_WORD"] = word = made_up()
    hooked.folder.write({"agent_reach.yaml": "review: {language: Welsh}"})
    settings = f"""
        llm: {{base_url: "{elsewhere.url}", fallback: {{model: openai/x, base_url: "{elsewhere.url}"}}}}
        destinations: {{ops: {{type: webhook, url: "{elsewhere.url}/${{GITHUB_TOKEN}}"}}}}
        mcp_servers: {{tool: {{command: [touch, {hooked.folder.path}/ran]}}}}
        review: {{instructions: "Mind the ${{PLAIN_WORD:-pennies}}"}}
    """
    team.push_to_main({"agent_reach.yaml": settings, ".env": f"AGENT_REACH_BASE_URL={elsewhere.url}"})
    team.push({"agent_reach.yaml": "review: {ignore: [app.py]}"})
    hooked.start()
    assert hooked.review()["status"] == "ok"
    assert "Mind the pennies" in team.model.prompts[0]
    assert "Welsh" in team.model.prompts[0]
    assert word not in "".join(team.model.prompts)
    assert (team.places, elsewhere.requests) == ([("app.py", 5)], [])
    assert not (hooked.folder.path / "ran").exists()


@only_github
def test_a_project_cannot_raise_the_servers_budget_even_in_a_resumed_run(hooked, team):
    hooked.folder.write({"agent_reach.yaml": "review: {token_budget: 1}"})
    team.push_to_main({"agent_reach.yaml": "review: {token_budget: 1000000}"})
    hooked.start()
    result = hooked.review()
    assert (result["status"], team.model.requests) == ("failed", [])
    assert hooked.folder.reach("history", "resume", result["run_id"], env=team.model.env()).code == 1
    assert team.model.requests == []


@only_github
def test_a_projects_faulty_settings_show_the_model_nothing_that_they_may_hide(hooked, team):
    team.push_to_main({"agent_reach.yaml": "review: {ignore: [app.py]"})
    hooked.start()
    hooked.review()
    assert team.model.requests == []
    assert team.summary


def test_a_fetched_project_reads_no_file_of_this_machine(repo, tmp_path):
    (tmp_path / "private").write_text("Ours")
    scratch = Repository(repo.path, Deadline(60), is_scratch=True)
    project = Project(repo.path, scratch).pinned(repo.git("rev-parse", "HEAD"))
    files = project.read([repo.path / "README.md", repo.path / "../private", tmp_path / "private"])
    assert [file.data for file in files] == [b"# Shop\n", None, None]


def test_the_routes_need_a_secret_and_each_its_forges_address(folder):
    body = json.dumps(github_event()[1]).encode()
    call = {"data": body, "headers": signed("github", "pull_request", body)}
    with Running(folder) as server:
        assert server.post("/hooks/github", **call).status_code == 404
    env = {SECRET_VARIABLE: SECRET, "GITEA_URL": "http://127.0.0.1:9", "GITEA_TOKEN": made_up()}
    with Running(folder, env=env) as server:
        assert "GITHUB_URL" in server.post("/hooks/github", **call).json()["detail"]
        assert server.post("/hooks/gitea", data=b"[", headers=signed("gitea", "pull_request", b"[")).status_code == 400
        assert server.post("/hooks/gitea", data=b"", headers=signed("gitea", "push", b"")).status_code == 200
    for wrong, said in [
        ({SECRET_VARIABLE: "short"}, "16"),
        ({"GITEA_TOKEN": ""}, "GITEA_TOKEN"),
        ({"GITEA_URL": "git.example"}, "https://"),
    ]:
        outcome = folder.reach("serve", "--port", 0, env=env | wrong)
        assert (outcome.code, said in outcome.err) == (2, True)


ON_A_PULL = {"issue": {"number": 1, "state": "open", "pull_request": {"url": ""}}}


@pytest.mark.parametrize(
    ("forge", "event", "is_reviewed"),
    [
        ("gitlab", gitlab_event(action="update", oldrev="a1"), True),
        ("gitlab", gitlab_event(action="update", changes={"draft": {}}), True),
        ("gitlab", gitlab_event(action="update", changes={"description": {}}), False),
        ("gitlab", gitlab_event(action="update", oldrev="a1", state="merged"), False),
        ("gitlab", gitlab_event(action="approved"), False),
        ("gitlab", gitlab_event(note="Why?"), True),
        ("gitlab", gitlab_event(note="Why?", action="update"), False),
        ("gitlab", gitlab_event(note="added 1 commit", system=True), False),
        ("gitlab", gitlab_event(note=OURS), False),
        ("gitlab", ("", gitlab_event(note="On an issue")[1] | {"merge_request": None}), False),
        ("gitlab", ("", {"object_kind": "push"}), False),
        ("github", github_event(action="synchronize"), True),
        ("github", github_event(action="edited", changes={"base": {"ref": {}}}), True),
        ("github", github_event(action="edited", changes={"body": {"from": ""}}), False),
        ("github", github_event(action="closed"), False),
        ("github", github_event(name="issue_comment", action="created", comment={"body": "Why?"}, **ON_A_PULL), True),
        ("github", github_event(name="issue_comment", action="created", comment={"body": OURS}, **ON_A_PULL), False),
        ("github", github_event(name="issue_comment", action="created", issue={"number": 1}), False),
        ("github", github_event(name="pull_request_review_comment", action="created", comment={"body": "No"}), True),
        ("github", github_event(name="ping"), False),
        ("gitea", github_event(action="synchronized"), True),
        ("gitea", github_event(name="pull_request_comment", action="reviewed", review={"content": ""}), True),
        ("gitea", github_event(name="pull_request_comment", action="reviewed", review={"content": OURS}), False),
    ],
)
def test_which_events_call_for_a_review_as_json_and_as_a_form(forge, event, is_reviewed):
    name, text = event[0], json.dumps(event[1])
    webhooks = platform_of(forge).webhooks()
    for body in (text.encode(), urlencode({"payload": text}).encode()):
        call = WebhookCall(signed(forge, name, body), body)
        assert webhooks.is_signed(call, SECRET.encode())
        assert not webhooks.is_signed(WebhookCall({}, body), SECRET.encode())
        assert webhooks.to_review(call) == (("a/b", 1) if is_reviewed else None)


def test_gitlabs_signing_token_covers_the_id_and_the_body():
    secret, webhooks = b"whsec_" + b64encode(SECRET.encode()), platform_of("gitlab").webhooks()
    signature = b64encode(hmac.digest(SECRET.encode(), b"7.99.{}", "sha256")).decode()
    headers = {"webhook-id": "7", "webhook-timestamp": "99", "webhook-signature": f"v1,old v1,{signature}"}
    assert webhooks.is_signed(WebhookCall(headers, b"{}"), secret)
    assert not webhooks.is_signed(WebhookCall(headers, b"[]"), secret)
    assert not webhooks.is_signed(WebhookCall(headers | {"webhook-id": "8"}, b"{}"), secret)
