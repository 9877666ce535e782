"""The change that a merge request or a push holds, at its true base and head."""

from collections.abc import Mapping

from reach_ci.core.events import Say
from reach_ci.forges.locate import ci_platforms
from reach_ci.forges.merge_request import MergeRequest
from reach_ci.forges.table import HELPER_VARIABLES
from reach_ci.git.change_range import ChangeRange, RangeRequest, between, parent_of
from reach_ci.git.fetch import Fetcher
from reach_ci.git.pin import target_branch_pin
from reach_ci.git.repository import GitError, Repository


def fetcher_for(request: MergeRequest, repository: Repository, token: str) -> Fetcher:
    # A fork's own branches are its author's to set, so only the parent may be asked.
    sources = [request.clone_url] if request.runs_in_fork else ["origin", request.clone_url]
    return Fetcher(repository, sources, request.clone_url, token, request.ca_file, HELPER_VARIABLES)


def target_tip(request: MergeRequest, fetcher: Fetcher, say: Say, along_with: list[str]) -> str:
    """Asked of the forge, since a runner's cached branches and a rerun's event may be old."""
    try:
        return fetcher.tip_of(f"refs/heads/{request.target_branch}", along_with)
    except GitError as error:
        cached = (
            "" if request.runs_in_fork else fetcher.repository.commit(f"refs/remotes/origin/{request.target_branch}")
        )
        for commit in filter(None, (request.target_tip, cached, request.base)):
            try:
                if fetcher.missing(commit):
                    Fetcher(fetcher.repository, ["origin"], "", "", request.ca_file, HELPER_VARIABLES).fetch(
                        [commit], 1
                    )
            except GitError:
                continue
            say("WARNING", f"Taking {commit:.10} as the tip of {request.target_branch}: {error}")
            return commit
        raise


def merge_request_range(
    request: MergeRequest, fetcher: Fetcher, missing: list[str], say: Say, *, with_history: bool
) -> ChangeRange:
    """Fetches the `missing` commits and, `with_history`, those between base and head."""
    repository = fetcher.repository
    tip = target_tip(request, fetcher, say, missing)
    if missing and (missing := fetcher.missing(*missing)):
        try:
            fetcher.fetch(missing, 1)
        except GitError:  # Some servers give out commits only by a ref.
            fetcher.fetch([request.head_ref, f"refs/heads/{request.target_branch}"], 2**31 - 1)
    if request.base and with_history and fetcher.is_cut(f"{request.base}..{request.head}"):
        try:
            fetcher.merge_base(request.base, request.head)
        except GitError as error:
            say("WARNING", f"Only the latest commits of {request.label} are read one by one: {error}")
    base = request.base or fetcher.merge_base(tip, request.head)
    if not base:
        raise GitError(f"{request.label} shares no history with {request.target_branch}; rebase it onto that branch")
    if request.in_pipeline or repository.is_scratch:
        return ChangeRange(RangeRequest(), request.label, target_branch_pin(tip), base, request.head)
    return between(RangeRequest(), repository, base, request.head, request.label)


def pushed_range(env: Mapping[str, str], repository: Repository, token: str) -> ChangeRange | None:
    """The pushed commits; for a new or rewritten branch, all that the default branch lacks."""
    head = repository.commit("HEAD")
    platform = next(ci_platforms(env), None)
    if head is None or platform is None:
        return None
    before, default, clone_url, ca_file = platform.push(env)
    fetcher = Fetcher(repository, ["origin"], clone_url, token, ca_file, HELPER_VARIABLES)
    base = _pushed_from(fetcher, before, head) if before.strip("0") else None
    if base is None and default:
        known = repository.commit(f"refs/remotes/origin/{default}")
        base = fetcher.merge_base(known or fetcher.tip_of(f"refs/heads/{default}"), head)
    if base is None or base == head:
        if fetcher.is_shallow and not repository.commit(f"{head}^"):
            fetcher.fetch([head], 2)
        base = parent_of(repository, head)
    return between(RangeRequest(), repository, base, head, f"{base:.10}..{head:.10}")


def _pushed_from(fetcher: Fetcher, before: str, head: str) -> str | None:
    try:
        if fetcher.missing(before):
            fetcher.fetch([before], 1)
    except GitError:
        return None  # A force push has done away with it.
    return fetcher.merge_base(before, head)
