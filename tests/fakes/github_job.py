"""What a GitHub Actions runner gives a job: its variables, its files and its checkout."""

import base64
import json
from pathlib import Path

from . import github_shapes as shapes
from .forge_jobs import OWN_JOB_ID, PIPELINE_ID
from .forge_repository import git

COMMENT_KINDS = ("issue_comment", "pull_request_review_comment")


class GitHubJob:
    kinds = ("pull_request", "pull_request_target", "push")

    def job_source(self, kind):
        """The project in which the workflow runs, and its ref and commit."""
        if kind not in self.kinds + COMMENT_KINDS:
            raise ValueError(f"kind is one of {self.kinds}, not {kind!r}")
        if kind == "push":
            return self.source_project, f"refs/heads/{self.source}", self.head
        if kind in ("pull_request_target", "issue_comment"):
            return self.project, f"refs/heads/{self.target}", self.current_version().start
        if not self.merge_commit:
            raise ValueError("GitHub runs no pull_request workflow while the branches conflict")
        return self.project, f"{self.change_refs}/merge", self.merge_commit

    def checkout(self, dest, kind="pull_request", depth=1, persist_credentials=True):
        project, ref, commit = self.job_source(kind)
        local_ref = "refs/remotes/" + ref.replace("refs/heads/", "origin/").removeprefix("refs/")
        dest = self.clone(dest, commit, local_ref, depth, f"{self.url}/{project}")
        if persist_credentials:
            basic = base64.b64encode(f"x-access-token:{self.job_token}".encode()).decode()
            git(dest, "config", f"http.{self.url}/.extraheader", f"AUTHORIZATION: basic {basic}")
        return dest

    def latest_comment_event(self, kind):
        if kind == "issue_comment":
            comment = shapes.issue_comment(self, self.comments[-1])
            about = {"issue": {"number": 1, "state": "open", "pull_request": {"html_url": self.web_url}}}
        else:
            comment = shapes.review_comment(self, *self.thread_comments()[-1])
            about = {"pull_request": shapes.pull(self)}
        return about | {"action": "created", "comment": comment, "sender": comment["user"]}

    def ci_env(self, checkout, tmp, kind="pull_request"):
        project, ref, commit = self.job_source(kind)
        event = {"repository": shapes.repository(self, project), "sender": shapes.user(self, self.author)}
        if kind == "push":
            event |= {"ref": ref, "before": self.repository.find(commit + "^") or "0" * 40, "after": commit}
        elif kind in COMMENT_KINDS:
            event |= self.latest_comment_event(kind)
        else:
            event |= {"action": "synchronize", "number": 1, "pull_request": shapes.pull(self)}
        tmp = Path(tmp)
        tmp.mkdir(parents=True, exist_ok=True)
        files = {"EVENT_PATH": tmp / "event.json", "OUTPUT": tmp / "output", "STEP_SUMMARY": tmp / "step_summary"}
        for name, path in files.items():
            path.write_text(json.dumps(event) if name == "EVENT_PATH" else "")
        variables = files | {
            "ACTIONS": "true",
            "ACTOR": self.author,
            "SERVER_URL": self.url,
            "API_URL": self.api_url,
            "GRAPHQL_URL": self.graphql_url,
            "REPOSITORY": project,
            "REPOSITORY_OWNER": project.partition("/")[0],
            "WORKSPACE": checkout,
            "EVENT_NAME": kind,
            "SHA": commit,
            "REF": ref,
            "REF_NAME": ref.split("/", 2)[2],
            "HEAD_REF": self.source if kind in self.kinds[:2] else "",
            "BASE_REF": self.target if kind in self.kinds[:2] else "",
            "WORKFLOW": "Review",
            "JOB": "review",
            "RUN_ID": PIPELINE_ID,
            "RUN_ATTEMPT": 1,
        }
        env = {f"GITHUB_{name}": str(value) for name, value in variables.items()}
        return env | {"CI": "true", "RUNNER_TEMP": str(tmp), "RUNNER_NAME": f"runner-{OWN_JOB_ID}"}
