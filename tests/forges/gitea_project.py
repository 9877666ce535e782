"""A private project on the real Gitea, with a pull request by Ann. Bob and the bot may write to it."""

import json
import os
from itertools import count

import requests

from tests.merge_requests.support import numbered
from tests.support import Folder, wait_until


class GiteaProject:
    def __init__(self, gitea, repo, owner="ann"):
        self.gitea, self.repo = gitea, repo
        self.name = f"{owner}/shop-{os.urandom(4).hex()}"
        self.url = f"{gitea.url}/{self.name}/pulls/1"
        self._jobs = count()
        route = "/user/repos" if owner == "ann" else f"/orgs/{owner}/repos"
        gitea.ask("ann", "POST", route, name=self.name.partition("/")[2], private=True, default_branch="main")
        for user in ("bob", "reach"):
            self.ask("ann", "PUT", f"/collaborators/{user}", permission="write")
        self.origin = f"{gitea.url.replace('//', '//ann:' + gitea.tokens['ann'] + '@')}/{self.name}.git"
        self.push({"app.py": numbered("app")})
        repo.git("checkout", "--quiet", "-b", "feature")

    def ask(self, user, method, path, /, **body):
        return self.gitea.ask(user, method, f"/repos/{self.name}{path}", **body)

    def push(self, files):
        commit = self.repo.commit(files)
        self.repo.git("push", "--quiet", "--force", self.origin, "HEAD")
        return commit

    def edit(self, old, new):
        return self.push({"app.py": (self.repo.path / "app.py").read_text().replace(old, new, 1)})

    def open(self):
        pull = {"head": "feature", "base": "main", "title": "Change the shop", "body": "By Ann."}
        wait_until(lambda: self.gitea.send("ann", "POST", f"/repos/{self.name}/pulls", **pull).ok)

    @property
    def comments(self):
        return self.ask("ann", "GET", "/issues/1/comments")

    @property
    def summary(self):
        [body] = [each["body"] for each in self.comments if ":summary:" in each["body"]] or [""]
        return body

    @property
    def line_comments(self):
        reviews = [each["id"] for each in self.ask("ann", "GET", "/pulls/1/reviews") if each["state"] != "PENDING"]
        found = [each for review in reviews for each in self.ask("ann", "GET", f"/pulls/1/reviews/{review}/comments")]
        return sorted(found, key=lambda each: each["id"])

    def reply(self, user, comment, text):
        place = {"side": "proposed", "line": comment["position"], "path": comment["path"]}
        review = {"reply": comment["pull_request_review_id"], "latest_commit_id": self.repo.git("rev-parse", "HEAD")}
        page = f"/{self.name}/pulls/1/files/reviews/comments"
        self.gitea.click(user, page, origin="timeline", content=text, single_review="true", **place, **review)

    def resolve(self, user, comment):
        page = f"/{self.name}/issues/resolve_conversation"
        self.gitea.click(user, page, origin="timeline", action="Resolve", comment_id=comment["id"])

    def new_folder(self):
        place = self.repo.path.parent / f"job{next(self._jobs)}"
        return Folder(place / "checkout", place / "home")


class ActionsRunner:
    """Takes jobs from Gitea as its runner does, so the event, the variables and the job's token are Gitea's own."""

    def __init__(self, project):
        self._project, self._headers = project, {}
        token = project.ask("ann", "POST", "/actions/runners/registration-token")["token"]
        runner = self.call("Register", name="runner", token=token, labels=["ubuntu-latest"])["runner"]
        self._headers = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}

    def call(self, method, **message):
        url = f"{self._project.gitea.url}/api/actions/runner.v1.RunnerService/{method}"
        answer = requests.post(url, json=message, headers=self._headers, timeout=60)
        assert answer.ok, answer.text
        return answer.json()

    def next_job(self):
        """A shallow clone with no credentials, and the variables that the runner would set."""
        tasks = []
        wait_until(lambda: tasks.extend(filter(None, [self.call("FetchTask").get("task")])) or tasks)
        self.task = tasks[0]
        context, job = self.task["context"], self._project.new_folder()
        job.git("clone", "--quiet", "--depth=1", "--branch=feature", self._project.origin, ".")
        job.git("remote", "set-url", "origin", context["repositoryUrl"])
        (job.home / "event.json").write_text(json.dumps(context["event"]))
        names = ("actor", "api_url", "base_ref", "event_name", "repository", "run_id", "server_url", "sha")
        job.env |= {f"GITHUB_{name.upper()}": context[name] for name in names}
        job.env |= {"GITEA_ACTIONS": "true", "GITHUB_ACTIONS": "true", "GITEA_TOKEN": context["token"]}
        job.env |= {"GITHUB_EVENT_PATH": str(job.home / "event.json"), "RUNNER_NAME": "runner"}
        return job

    def fail_job(self, *lines):
        rows = [{"time": "2027-01-02T10:00:00Z", "content": line} for line in lines]
        self.call("UpdateLog", taskId=self.task["id"], index=0, rows=rows, noMore=True)
        self.call("UpdateTask", state={"id": self.task["id"], "result": "RESULT_FAILURE"})
