"""The pipeline or workflow run that this process is part of, and its jobs."""

from typing import Literal, NamedTuple

from reach_ci.forges.merge_request import MergeRequest

CiJobState = Literal["failed", "tolerated", "cancelled", "unfinished", "fine"]


class Pipeline(NamedTuple):
    """`server` names the project that the pipeline runs in, which for a fork is not the merge request's.

    With no `id`, it is a merge request, and what ran for its head is meant.
    `own_ci_job` is whatever tells this job from the others on its forge.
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


class Push(NamedTuple):
    """What started a pipeline that is no merge request's. `before` is where the branch stood, if that is known."""

    before: str
    default_branch: str
    clone_url: str
    ca_file: str


class CiJobPage(NamedTuple):
    """Where a CI job can show findings with no token. `place` says so to the user.

    `report_file` is replaced by the report in `report_format`, and `summary_file` has Markdown added to it.
    """

    place: str
    report_file: str = ""
    report_format: str = ""
    summary_file: str = ""
    summary_limit: int = 0
