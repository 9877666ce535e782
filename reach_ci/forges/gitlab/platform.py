"""What is particular to GitLab: its addresses, its CI variables and its runner."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import structs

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

_CODE_QUALITY_FILE = "gl-code-quality-report.json"


class GitLab:
    url_tail = "-/merge_requests"
    has_subgroups = True

    def from_url(self, server: str, path: str, number: int) -> list[MergeRequest]:
        """GitLab may live below a path, which looks like a group."""
        parts = path.split("/")
        return [
            MergeRequest(
                forge="gitlab",
                api_url="/".join([server, *parts[:depth], "api/v4"]),
                project="/".join(parts[depth:]),
                clone_url=f"{server}/{path}.git",
                **_numbered(number),
            )
            for depth in range(max(1, min(len(parts) - 1, 3)))
        ]

    def known_server(self, env: Env, origin_host: str) -> MergeRequest | None:
        api_url = env.get("CI_API_V4_URL") or ("https://gitlab.com/api/v4" if origin_host == "gitlab.com" else "")
        return structs.replace(_server(env), api_url=api_url) if api_url else None

    def from_env(self, env: Env) -> MergeRequest | None:
        def known(name: str) -> str:
            return env.get(f"CI_MERGE_REQUEST_{name}", "")

        if not known("IID").isdecimal():
            return None
        project = known("PROJECT_ID") or env.get("CI_PROJECT_ID", "")
        project_url = known("PROJECT_URL") or env.get("CI_PROJECT_URL", "")
        return structs.replace(
            _server(env),
            project=project,
            **_numbered(int(known("IID"))),
            clone_url=project_url and f"{project_url}.git",
            # With merged results, CI_COMMIT_SHA is a merge that is on neither branch.
            head=known("SOURCE_BRANCH_SHA") or env.get("CI_COMMIT_SHA", ""),
            base=known("DIFF_BASE_SHA"),
            target_branch=known("TARGET_BRANCH_NAME"),
            target_tip=known("TARGET_BRANCH_SHA"),
            title=known("TITLE"),
            description=known("DESCRIPTION"),
            # No variable names the author. Whoever pushed is the nearest thing.
            badges=Badges(
                env.get("GITLAB_USER_LOGIN", ""), known("DRAFT") == "true", tuple(known("LABELS").split(","))
            ),
            in_pipeline=True,
            runs_in_fork=env.get("CI_PROJECT_ID", project) != project,
            is_outsiders=(known("SOURCE_PROJECT_ID") or env.get("CI_PROJECT_ID", project)) != project,
        )

    def pipeline(self, env: Env) -> Pipeline | None:
        number = env.get("CI_PIPELINE_ID", "")
        return Pipeline(_server(env), int(number), env.get("CI_JOB_ID", "")) if number.isdecimal() else None

    def push(self, env: Env) -> Push:
        before, default = env.get("CI_COMMIT_BEFORE_SHA", ""), env.get("CI_DEFAULT_BRANCH", "")
        project_url = env.get("CI_PROJECT_URL", "")
        return Push(before, default, project_url and f"{project_url}.git", _server(env).ca_file)

    def ci_job_page(self, env: Env) -> CiJobPage:
        file = Path(env.get("CI_PROJECT_DIR", ""), _CODE_QUALITY_FILE)
        return CiJobPage(_CODE_QUALITY_FILE, report_file=str(file), report_format="codequality")

    def annotations(self, findings: "Sequence[Finding]") -> Iterable[str]:
        return ()

    def defused(self, text: str, *, is_json: bool) -> str:
        return text

    def failed_steps(self, lines: "Sequence[MarkedLine]") -> "list[CiStep]":
        from reach_ci.forges.gitlab.log_steps import failed_steps

        return failed_steps(lines)

    def write_pipeline(self, root: Path, source: str) -> str:
        from reach_ci.forges.gitlab.pipeline_file import write_pipeline

        return write_pipeline(root, source)

    def webhooks(self) -> "WebhookFormat":
        from reach_ci.forges.gitlab.webhook import GitLabWebhooks

        return GitLabWebhooks()

    def connect(self, request: MergeRequest, token: str, deadline: "Deadline", say: "Say") -> "Forge":
        from reach_ci.forges.gitlab.client import Client

        return Client(request, token, deadline, say)

    def connect_to_ci(self, pipeline: Pipeline, token: str, deadline: "Deadline", say: "Say") -> "CiJobApi":
        from reach_ci.forges.gitlab.ci_jobs import CiJobs

        return CiJobs(pipeline, token, deadline, say)


def _server(env: Env) -> MergeRequest:
    api_url = env.get("CI_API_V4_URL") or f"{env.get('CI_SERVER_URL', '').rstrip('/')}/api/v4"
    project, ca_file = env.get("CI_PROJECT_ID", ""), env.get("CI_SERVER_TLS_CA_FILE", "")
    return MergeRequest(forge="gitlab", api_url=api_url, project=project, ca_file=ca_file)


def _numbered(number: int) -> dict[str, Any]:
    return {"number": number, "label": f"merge request !{number}", "head_ref": f"refs/merge-requests/{number}/head"}


PLATFORM: Platform = GitLab()
