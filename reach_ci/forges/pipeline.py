"""The pipeline or workflow run that this process is part of, and its jobs."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from reach_ci.forges.locate import ci_server, github_event
from reach_ci.forges.merge_request import MergeRequest
from reach_ci.forges.table import ci_forge

CiJobState = Literal["failed", "tolerated", "cancelled", "unfinished", "fine"]


class Pipeline(NamedTuple):
    """`server` names the project that the pipeline runs in, which for a fork is not the merge request's.

    With no `id`, it is a merge request, and what ran for its head is meant.
    `own_ci_job` is the id of this job on GitLab, and the name of its runner on GitHub, which tells a job no id.
    """

    server: MergeRequest
    id: int = 0
    own_ci_job: str = ""


class CiJob(NamedTuple):
    """A `tolerated` job failed and is allowed to. `steps` and `reason` are what the forge knows of the failure."""

    name: str
    state: CiJobState
    url: str = ""
    log_path: str = ""
    steps: tuple[str, ...] = ()
    reason: str = ""
    is_running: bool = False


def current_pipeline(env: Mapping[str, str]) -> Pipeline | None:
    forge = ci_forge(env)
    if forge == "gitlab":
        number, own_ci_job = env.get("CI_PIPELINE_ID", ""), env.get("CI_JOB_ID", "")
    elif env.get("GITHUB_EVENT_NAME") == "workflow_run":  # This run exists only to look at that one.
        number, own_ci_job = str((github_event(env).get("workflow_run") or {}).get("id")), ""
    else:
        number, own_ci_job = env.get("GITHUB_RUN_ID", ""), env.get("RUNNER_NAME", "")
    return Pipeline(ci_server(forge, env), int(number), own_ci_job) if forge and number.isdecimal() else None
