"""The jobs of a GitLab pipeline, and of the failed pipelines that it started."""

from urllib.parse import quote

from msgspec import Struct

from reach_ci.forges.ci_job_api import CiJobApi
from reach_ci.forges.pipeline import CiJob, CiJobState
from reach_ci.forges.protocol import AccessRefused

_DEEPEST = 3
_STATES: dict[str, CiJobState] = {
    "failed": "failed",
    "canceled": "cancelled",
    "success": "fine",
    "skipped": "fine",
    "manual": "fine",
}


class _Pipeline(Struct):
    id: int
    project_id: int | None = None


class _MergeRequest(Struct):
    head_pipeline: _Pipeline | None = None


class _CiJob(Struct):
    id: int
    name: str
    status: str
    allow_failure: bool = False
    web_url: str = ""
    failure_reason: str | None = None
    downstream_pipeline: _Pipeline | None = None


class CiJobs(CiJobApi):
    forge_name = "GitLab"
    cure = (
        "Set GITLAB_TOKEN to an access token with the read_api scope, or api to comment too; "
        "CI_JOB_TOKEN cannot read jobs"
    )

    def credentials(self, token: str) -> dict[str, str]:
        return {"PRIVATE-TOKEN": token}

    def ci_jobs(self) -> list[CiJob]:
        server = self.pipeline.server
        if self.pipeline.id:
            return self._ci_jobs_of(server.project, self.pipeline.id, "", _DEEPEST)
        path = f"/projects/{quote(server.project, safe='')}/merge_requests/{server.number}"
        if not (latest := self.get(path, _MergeRequest).head_pipeline):
            raise self.none_ran()
        return self._ci_jobs_of(str(latest.project_id or server.project), latest.id, "", _DEEPEST)

    def _ci_jobs_of(self, project: str, pipeline: int, prefix: str, depth: int) -> list[CiJob]:
        root = f"/projects/{quote(project, safe='')}"
        ci_jobs = [
            _ci_job(each, prefix, f"{root}/jobs/{each.id}/trace")
            for each in self.pages(f"{root}/pipelines/{pipeline}/jobs", _CiJob)
            if str(each.id) != self.pipeline.own_ci_job
        ]
        # Trigger jobs are in a list of their own, and one of them may be all that failed.
        for bridge in self._bridges(f"{root}/pipelines/{pipeline}/bridges"):
            trigger, below = _ci_job(bridge, prefix, ""), []
            if trigger.state == "failed" and (started := bridge.downstream_pipeline) and depth:
                try:
                    below = self._ci_jobs_of(
                        str(started.project_id or project), started.id, f"{trigger.name} / ", depth - 1
                    )
                except AccessRefused:
                    trigger = trigger._replace(reason="a pipeline failed that the token cannot read")
            ci_jobs += [ci_job for ci_job in below if ci_job.state == "failed"] or [trigger]
        return ci_jobs

    def _bridges(self, path: str) -> list[_CiJob]:
        try:
            return self.pages(path, _CiJob)
        except AccessRefused as error:
            if error.status != 404:  # The jobs could be read, so this is a release without that list.
                raise
            return []


def _ci_job(found: _CiJob, prefix: str, log_path: str) -> CiJob:
    state = _STATES.get(found.status, "unfinished")
    reason = (found.failure_reason or "").removeprefix("script_failure").replace("_", " ")
    state = "tolerated" if state == "failed" and found.allow_failure else state
    return CiJob(prefix + found.name, state, found.web_url, log_path, reason=reason)
