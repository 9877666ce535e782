"""GitHub's list of a run's jobs, and the redirect to each one's log."""

from . import github_shapes as shapes
from .forge import route
from .forge_jobs import PIPELINE_ID
from .forge_records import timestamp
from .github_checks import error, not_found
from .github_reviews import REPOSITORY

CONCLUSIONS = {"failed": "failure", "passed": "success", "running": None, "cancelled": "cancelled"}


class GitHubActions:
    def require_actions(self, grant):
        if not grant:
            raise error(403, "Must have admin rights to Repository.")
        if not grant.reads_jobs:
            raise error(403, shapes.inaccessible(grant))

    @route("GET", REPOSITORY + r"/actions/runs/(\d+)/jobs")
    def list_jobs(self, call, run):
        self.require_actions(call.grant)
        with_retried = call.request.query.get("filter") == "all"
        if not (
            jobs := [job for job in self.jobs if job.pipeline == int(run) and (with_retried or not job.is_retried)]
        ):
            raise not_found()
        page = self.paginate(call.request, jobs, self.job_shape)
        page.body = {"total_count": len(jobs), "jobs": page.body}
        return page

    @route("GET", REPOSITORY + "/actions/runs")
    def list_runs(self, call):
        """Of a run's many fields, only those that tell runs apart."""
        self.require_actions(call.grant)
        runs = [PIPELINE_ID] if self.jobs and call.request.query.get("head_sha", self.head) == self.head else []
        page = self.paginate(call.request, runs, lambda run: {"id": run, "workflow_id": 1, "event": "pull_request"})
        page.body = {"total_count": len(runs), "workflow_runs": page.body}
        return page

    def job_shape(self, job):
        conclusion, api = CONCLUSIONS[job.state], f"{self.api_url}/repos/{self.project}"
        steps = [("Set up job", "success"), *([(job.step, "failure")] if job.step else [])]
        return {
            "id": job.id,
            "node_id": f"CR_{job.id}",
            "name": job.name,
            "run_id": job.pipeline,
            "run_url": f"{api}/actions/runs/{job.pipeline}",
            "url": f"{api}/actions/jobs/{job.id}",
            "check_run_url": f"{api}/check-runs/{job.id}",
            "html_url": f"{self.project_url}/actions/runs/{job.pipeline}/job/{job.id}",
            "head_sha": self.head,
            "head_branch": self.source,
            "workflow_name": "Review",
            "status": "completed" if conclusion else "in_progress",
            "conclusion": conclusion,
            "created_at": timestamp(),
            "started_at": timestamp(),
            "completed_at": conclusion and timestamp(60),
            "labels": ["ubuntu-latest"],
            "runner_id": job.id,
            "runner_name": f"runner-{job.id}",
            "runner_group_id": 1,
            "runner_group_name": "Default",
            "steps": [
                {"name": name, "number": number, "status": "completed", "conclusion": outcome}
                for number, (name, outcome) in enumerate(steps, 1)
            ],
        }

    @route("GET", REPOSITORY + r"/actions/jobs/(\d+)/logs")
    def get_log(self, call, job_id):
        self.require_actions(call.grant)
        job = next((job for job in self.jobs if job.id == int(job_id)), None)
        if not job or job.state == "running":
            raise not_found()
        if job.log is None:
            raise error(410, "Gone")
        return self.log_store.redirect_to(job.log)
