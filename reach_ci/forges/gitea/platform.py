"""What is particular to Gitea. Its Actions copy GitHub's variables, events and runner commands."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from reach_ci.forges.github.platform import GitHub, numbered
from reach_ci.forges.merge_request import MergeRequest
from reach_ci.forges.pipeline import CiJobPage, Pipeline
from reach_ci.forges.platform import Env, Platform
from reach_ci.forges.table import FORGES

if TYPE_CHECKING:
    from reach_ci.core.deadline import Deadline
    from reach_ci.core.events import Say
    from reach_ci.core.records import Finding
    from reach_ci.forges.ci_job_api import CiJobApi
    from reach_ci.forges.ci_log import CiStep, MarkedLine
    from reach_ci.forges.protocol import Forge
    from reach_ci.forges.webhook import WebhookFormat


class Gitea(GitHub):
    name = "gitea"
    url_tail = "pulls"

    def from_url(self, server: str, path: str, number: int) -> list[MergeRequest]:
        """A project is always an owner and a name, so all before them is where Gitea lives."""
        parts = path.split("/")
        api_url, project = "/".join([server, *parts[:-2], "api/v1"]), "/".join(parts[-2:])
        clone_url = f"{server}/{path}.git"
        return [
            MergeRequest(forge=self.name, api_url=api_url, project=project, clone_url=clone_url, **numbered(number))
        ]

    def known_server(self, env: Env, origin_host: str) -> MergeRequest | None:
        return self._server(env) if FORGES[self.name].in_ci_job(env) else None

    def _api_url(self, env: Env) -> str:
        # A runner that is given no address for the API fills in GitHub's.
        return f"{env.get('GITHUB_SERVER_URL', '').rstrip('/')}/api/v1"

    def ci_job_page(self, env: Env) -> CiJobPage:
        return CiJobPage("the job's log")

    def annotations(self, findings: "Sequence[Finding]") -> Iterable[str]:
        return ()

    def failed_steps(self, lines: "Sequence[MarkedLine]") -> "list[CiStep]":
        return []

    def write_pipeline(self, root: Path, source: str) -> str:
        from reach_ci.forges.gitea.pipeline_file import write_pipeline

        return write_pipeline(root, source)

    def webhooks(self) -> "WebhookFormat":
        from reach_ci.forges.gitea.webhook import GiteaWebhooks

        return GiteaWebhooks()

    def connect(self, request: MergeRequest, token: str, deadline: "Deadline", say: "Say") -> "Forge":
        from reach_ci.forges.gitea.client import Client

        return Client(request, token, deadline, say)

    def connect_to_ci(self, pipeline: Pipeline, token: str, deadline: "Deadline", say: "Say") -> "CiJobApi":
        from reach_ci.forges.gitea.ci_jobs import CiJobs

        return CiJobs(pipeline, token, deadline, say)


PLATFORM: Platform = Gitea()
