"""GitLab's lists of a pipeline's jobs, and their traces."""

from .forge import route
from .forge_jobs import PIPELINE_ID
from .gitlab_notes import PROJECT, not_found
from .server import Response

STATUSES = {"failed": "failed", "passed": "success", "running": "running", "cancelled": "canceled"}


class GitLabPipelines:
    @route("GET", PROJECT + r"/pipelines/(\d+)/(jobs|bridges)")
    def list_jobs(self, call, pipeline, kind):
        jobs = [job for job in self.jobs if job.pipeline == int(pipeline)]
        if not jobs and int(pipeline) != PIPELINE_ID:
            raise not_found("Pipeline")
        with_retried = call.params.get("include_retried") == "true"
        listed = [
            job for job in jobs if bool(job.starts) == (kind == "bridges") and (with_retried or not job.is_retried)
        ]
        return self.paginate(call.request, listed[::-1], self.job_shape)

    def job_shape(self, job):
        shape = {"id": job.id, "name": job.name, "stage": "test", "status": STATUSES[job.state]}
        shape |= {"allow_failure": job.may_fail, "web_url": f"{self.project_url}/-/jobs/{job.id}"}
        if job.starts:
            shape["downstream_pipeline"] = {"id": job.starts, "project_id": self.source_project_id}
        return shape | ({"failure_reason": job.reason} if job.state == "failed" else {})

    @route("GET", PROJECT + r"/jobs/(\d+)/trace")
    def get_trace(self, call, job_id):
        job = next((job for job in self.jobs if job.id == int(job_id) and not job.starts), None)
        if not job or job.log is None:
            raise not_found("Job")
        return Response(job.log, headers={"Content-Type": "text/plain"})
