"""Find the change and the merge request that a run is about. Settings wait for this: none may come from that change."""

import os
from contextlib import ExitStack
from typing import TYPE_CHECKING

from msgspec import Struct

from reach_ci.config.project import Project
from reach_ci.config.settings import mask_key
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import UsageError
from reach_ci.core.events import Say, say_nothing
from reach_ci.delivery import MR_DESTINATIONS
from reach_ci.engine.recipe.plan import Recipe
from reach_ci.forges.locate import from_pipeline
from reach_ci.forges.table import TOKEN_VARIABLES, ci_forge
from reach_ci.redaction.redactor import Redactor
from reach_ci.runs.request import RunRequest
from reach_ci.runs.trusted_settings import environment_of

if TYPE_CHECKING:
    from reach_ci.forges.merge_request_session import MergeRequestSession
    from reach_ci.git.change_range import ChangeRange, RangeRequest


class RunSubject(Struct, frozen=True):
    """With a `host`, its settings count and not those of `project`."""

    project: Project
    destinations: list[str]
    change_range: "ChangeRange | None" = None
    mr_session: "MergeRequestSession | None" = None
    host: Project | None = None


def find_subject(
    recipe: Recipe, request: RunRequest, redactor: Redactor, deadline: Deadline, say: Say, cleanup: ExitStack
) -> RunSubject:
    here = Project.at().within(deadline)
    if here.repository:
        here.repository.keep_reading_until(cleanup)
    pipeline = None if request.mr_url else from_pipeline(os.environ)
    reviews = recipe.traits.reads_change
    to_mr = [name for name in request.to if name in MR_DESTINATIONS]
    if recipe.document.faults or not (reviews or pipeline or request.mr_url or to_mr or request.to_if_mr):
        return RunSubject(here, [])
    from reach_ci.runs.wanted_change import change_request

    # Until it is known what the change touched, only what cannot have come with it is trusted.
    early = environment_of(recipe, here.pinned(None) if pipeline else here, say_nothing)
    early.forget_if_tracked()
    for name in TOKEN_VARIABLES.values():
        mask_key(early.get(name) or "", redactor)
    wanted, with_history = change_request(recipe, request.vars, early, redactor)
    names_its_own = bool(wanted and any(wanted))
    if names_its_own and (request.mr_url or to_mr):
        raise UsageError("a merge request has its own base and head; leave out --base, --head and --diff")

    if (pipeline or request.mr_url) and not names_its_own:
        destinations = list(dict.fromkeys(filter(None, (*to_mr, request.to_if_mr))))
        if reviews or destinations or recipe.traits.may_review:
            from reach_ci.merge_requests.opening import OnMergeRequest

            opener = OnMergeRequest(recipe.name, destinations, early, deadline, say, with_history=with_history)
            if hosted := request.hosted:
                opened = opener.for_server(hosted.forge, hosted.server, hosted.project, hosted.number, cleanup)
                return RunSubject(opened[0], destinations, *opened[1:], host=here)
            only_logs = recipe.traits.reads_ci_logs and not reviews
            in_pipeline = opener.without_change if only_logs else opener.in_pipeline
            project, change_range, mr_session = (
                in_pipeline(pipeline, here) if pipeline else opener.at_url(request.mr_url, here, cleanup)
            )
            return RunSubject(project, destinations, change_range, mr_session)
    if to_mr and not ci_forge(os.environ):
        raise UsageError(f"--to {to_mr[0]} needs a merge request; run in its pipeline, or add --mr URL")

    own = _own_range(wanted, here, say, is_pipeline=bool(pipeline)) if reviews else None
    if pipeline:
        from reach_ci.merge_requests.opening import target_branch_project

        if request.to_if_mr:
            say("INFO", f"Nothing will be posted on {pipeline.label}, because another change was named")
        return RunSubject(target_branch_project(pipeline, here, say), [], own)
    if (to_mr or (request.to_if_mr and ci_forge(os.environ))) and not reviews:
        say("INFO", "This is no merge request's pipeline, so nothing will be posted")
    return RunSubject(Project(here.folder, here.repository, own.pin if own else None), [], own)


def _own_range(wanted: "RangeRequest | None", here: Project, say: Say, *, is_pipeline: bool) -> "ChangeRange | None":
    from reach_ci.git.change_range import RangeRequest, resolve_range

    forge = ci_forge(os.environ)
    if forge and not is_pipeline and here.repository and wanted == RangeRequest():
        from reach_ci.merge_requests.pipeline_range import pushed_range

        say("INFO", "This is no merge request's pipeline, so the pushed commits are reviewed and nothing is posted")
        if pushed := pushed_range(os.environ, here.repository, os.environ.get(TOKEN_VARIABLES[forge], "")):
            return pushed
    try:
        return resolve_range(wanted or RangeRequest(), here.repository)
    except UsageError:
        if wanted:
            raise
        return None
