"""What is particular to GitHub: its addresses, its CI variables and its runner."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import structs

from reach_ci.core.errors import UsageError
from reach_ci.forges.merge_request import Badges, MergeRequest
from reach_ci.forges.pipeline import CiJobPage, Pipeline, Push
from reach_ci.forges.platform import Env, Platform

if TYPE_CHECKING:
    from reach_ci.core.deadline import Deadline
    from reach_ci.core.events import Say
    from reach_ci.core.records import Finding
    from reach_ci.forges.ci_job_api import CiJobApi
    from reach_ci.forges.ci_log import CiStep, MarkedLine
    from reach_ci.forges.protocol import Forge
    from reach_ci.forges.webhook import WebhookFormat

_COMMENT_EVENTS = ("issue_comment", "pull_request_review_comment")
_STEP_SUMMARY_LIMIT = 900_000  # Past 1 MiB, GitHub rejects it whole.


class GitHub:
    name = "github"
    url_tail = "pull"
    has_subgroups = False

    def from_url(self, server: str, path: str, number: int) -> list[MergeRequest]:
        is_hosted = server.endswith(("//github.com", ".ghe.com"))
        api_url = server.replace("://", "://api.") if is_hosted else f"{server}/api/v3"
        clone_url = f"{server}/{path}.git"
        return [MergeRequest(forge=self.name, api_url=api_url, project=path, clone_url=clone_url, **numbered(number))]

    def known_server(self, env: Env, origin_host: str) -> MergeRequest | None:
        return self._server(env) if env.get("GITHUB_API_URL") or origin_host == "github.com" else None

    def from_env(self, env: Env) -> MergeRequest | None:
        name = env.get("GITHUB_EVENT_NAME")
        if name not in ("pull_request", "pull_request_target", *_COMMENT_EVENTS):
            return None
        event = _event(env)
        project = env.get("GITHUB_REPOSITORY", "")
        try:
            commenter = event["sender"]["login"] if name in _COMMENT_EVENTS else ""
            if commenter and "issue" in event:
                return self._commented_on(event, commenter, env) if event["issue"].get("pull_request") else None
            pull = event["pull_request"]
            source = pull["head"].get("repo", {"full_name": project}) or {}  # Null once the fork is deleted.
            is_outsiders = source.get("full_name", project) != project or env.get("GITHUB_ACTOR") == "dependabot[bot]"
            return structs.replace(
                self._server(env),
                graphql_url=env.get("GITHUB_GRAPHQL_URL", ""),
                **numbered(int(pull.get("number") or event["number"])),
                clone_url=_clone_url(env),
                head=pull["head"]["sha"],
                target_branch=pull["base"].get("ref") or env.get("GITHUB_BASE_REF", ""),
                target_tip=pull["base"].get("sha", ""),
                title=pull.get("title") or "",
                description=pull.get("body") or "",
                badges=Badges(
                    (pull.get("user") or {}).get("login", ""),
                    bool(pull.get("draft")),
                    tuple(label["name"] for label in pull.get("labels") or ()),
                ),
                in_pipeline=True,
                # pull_request_target does get secrets, whoever opened the pull request.
                is_outsiders=is_outsiders and name != "pull_request_target",
                commenter=commenter,
            )
        except (KeyError, TypeError, ValueError) as error:
            raise UsageError(f"the event in GITHUB_EVENT_PATH is no pull request's; it lacks {error}") from None

    def _commented_on(self, event: Any, commenter: str, env: Env) -> MergeRequest:
        """The event names no commit and no target. The default branch stands in until the forge has been asked."""
        return structs.replace(
            self._server(env),
            graphql_url=env.get("GITHUB_GRAPHQL_URL", ""),
            **numbered(int(event["issue"]["number"])),
            clone_url=_clone_url(env),
            target_branch=event["repository"]["default_branch"],
            in_pipeline=True,
            commenter=commenter,
        )

    def pipeline(self, env: Env) -> Pipeline | None:
        """GitHub tells a job no id, so it is known by its runner's name."""
        if env.get("GITHUB_EVENT_NAME") == "workflow_run":  # This run exists only to look at that one.
            number, own_ci_job = str((_event(env).get("workflow_run") or {}).get("id")), ""
        else:
            number, own_ci_job = env.get("GITHUB_RUN_ID", ""), env.get("RUNNER_NAME", "")
        return Pipeline(self._server(env), int(number), own_ci_job) if number.isdecimal() else None

    def push(self, env: Env) -> Push:
        event = _event(env) if env.get("GITHUB_EVENT_PATH") else {}
        default = (event.get("repository") or {}).get("default_branch", "")
        return Push(event.get("before") or "", default, _clone_url(env), self._server(env).ca_file)

    def ci_job_page(self, env: Env) -> CiJobPage:
        file = env.get("GITHUB_STEP_SUMMARY", "")
        return CiJobPage("the job's annotations and summary", summary_file=file, summary_limit=_STEP_SUMMARY_LIMIT)

    def annotations(self, findings: "Sequence[Finding]") -> Iterable[str]:
        from reach_ci.forges.github.annotations import annotations

        return annotations(findings)

    def defused(self, text: str, *, is_json: bool) -> str:
        return re.sub(r"(?m)^([^\S\n]*):(?=:)", r"\1: ", text).replace("##[", "#\\u0023[" if is_json else "## [")

    def failed_steps(self, lines: "Sequence[MarkedLine]") -> "list[CiStep]":
        from reach_ci.forges.github.log_steps import failed_steps

        return failed_steps(lines)

    def write_pipeline(self, root: Path, source: str) -> str:
        from reach_ci.forges.github.pipeline_file import write_pipeline

        return write_pipeline(root, source)

    def webhooks(self) -> "WebhookFormat":
        from reach_ci.forges.github.webhook import GitHubWebhooks

        return GitHubWebhooks()

    def connect(self, request: MergeRequest, token: str, deadline: "Deadline", say: "Say") -> "Forge":
        from reach_ci.forges.github.client import Client

        return Client(request, token, deadline, say)

    def connect_to_ci(self, pipeline: Pipeline, token: str, deadline: "Deadline", say: "Say") -> "CiJobApi":
        from reach_ci.forges.github.ci_jobs import CiJobs

        return CiJobs(pipeline, token, deadline, say)

    def _server(self, env: Env) -> MergeRequest:
        project, ca_file = env.get("GITHUB_REPOSITORY", ""), env.get("NODE_EXTRA_CA_CERTS", "")
        return MergeRequest(forge=self.name, api_url=self._api_url(env), project=project, ca_file=ca_file)

    def _api_url(self, env: Env) -> str:
        return env.get("GITHUB_API_URL") or "https://api.github.com"


def numbered(number: int) -> dict[str, Any]:
    return {"number": number, "label": f"pull request #{number}", "head_ref": f"refs/pull/{number}/head"}


def _clone_url(env: Env) -> str:
    server = env.get("GITHUB_SERVER_URL", "").rstrip("/")
    return server and f"{server}/{env.get('GITHUB_REPOSITORY', '')}.git"


def _event(env: Env) -> Any:
    try:
        return json.loads(Path(env.get("GITHUB_EVENT_PATH", "")).read_bytes())
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot read the event in GITHUB_EVENT_PATH ({error}); pass that file into the job") from None


PLATFORM: Platform = GitHub()
