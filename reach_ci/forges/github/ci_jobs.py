"""The jobs of a GitHub workflow run."""

from msgspec import Struct

from reach_ci.forges.ci_job_api import CiJobApi
from reach_ci.forges.pipeline import CiJob, CiJobState

# Any other conclusion, such as timed_out or one that is added later, is a failure.
_STATES: dict[str | None, CiJobState] = {
    None: "unfinished",
    "cancelled": "cancelled",
    "success": "fine",
    "skipped": "fine",
    "neutral": "fine",
}


class _Step(Struct):
    name: str
    conclusion: str | None = None


class _CiJob(Struct):
    id: int
    name: str
    conclusion: str | None = None
    html_url: str | None = None
    runner_name: str | None = None
    steps: list[_Step] | None = None


class _Page(Struct):
    jobs: list[_CiJob]


class _Run(Struct):
    id: int
    event: str
    workflow_id: int = 0
    path: str = ""


class _Runs(Struct):
    workflow_runs: list[_Run]


class CiJobs(CiJobApi):
    forge_name = "GitHub"
    cure = "Give GITHUB_TOKEN the permission `actions: read` (for a classic token, the repo scope)"

    def credentials(self, token: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {token}"}

    def ci_jobs(self) -> list[CiJob]:
        root = f"/repos/{self.pipeline.server.project}/actions"
        ci_jobs = []
        runs = [self.pipeline.id] if self.pipeline.id else self._latest_runs(root)
        for answer in (answer for run in runs for answer in self.answers(f"{root}/runs/{run}/jobs")):
            for found in self.decode(answer, _Page).jobs:
                ci_job = _ci_job(found, f"{root}/jobs/{found.id}/logs")
                if not (
                    ci_job.state == "unfinished" and found.runner_name and found.runner_name == self.pipeline.own_ci_job
                ):
                    ci_jobs.append(ci_job)
        return ci_jobs

    def _latest_runs(self, root: str) -> list[int]:
        answers = self.answers(f"{root}/runs?head_sha={self.pipeline.server.head}")
        runs = sorted(
            (run for answer in answers for run in self.decode(answer, _Runs).workflow_runs), key=lambda run: run.id
        )
        if not runs:
            raise self.none_ran()
        return list({(run.workflow_id or run.path, run.event): run.id for run in runs}.values())


def _ci_job(found: _CiJob, log_path: str) -> CiJob:
    steps = tuple(step.name for step in found.steps or () if step.conclusion in ("failure", "timed_out"))
    is_running = found.conclusion is None
    # A job that is still running has failed once one of its steps has.
    state = "failed" if is_running and steps else _STATES.get(found.conclusion, "failed")
    reason = (found.conclusion or "").removeprefix("failure").replace("_", " ")
    return CiJob(found.name, state, found.html_url or "", log_path, steps, reason, is_running)
