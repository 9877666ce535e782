"""The reasons to leave a merge request alone, which every write to it shares."""

from collections.abc import Callable

from reach_ci.calls.context import Context
from reach_ci.core.records import Receipt, RunResult
from reach_ci.forges.merge_request_session import MergeRequestSession
from reach_ci.forges.protocol import AccessRefused, Details
from reach_ci.forges.table import TOKEN_VARIABLES


class CannotPost(Exception):
    """There is no token, or an outsider's read-only one. That is how things should be, and no failure."""


def guarded(
    to: str, result: RunResult, context: Context, post: Callable[[MergeRequestSession, Details], Receipt]
) -> Receipt:
    mr_session = context.mr_session
    assert mr_session
    request = mr_session.request
    if context.dry_run:
        return Receipt(to, "unchanged", f"Dry run: nothing was posted on {request.label}")
    if not result.worth_sending and result.status == "ok":
        return Receipt(to, "unchanged", "The report's `when` is false, so there is nothing to post")
    if not mr_session.token:
        raise CannotPost(f"{TOKEN_VARIABLES[request.forge]} is not set")
    try:
        # Asked anew: a push may have come while the steps ran.
        details = mr_session.forge.details(settled=True)
        if details.head != request.head:
            moved = f"its head is now {details.head:.10}, and this job is for {request.head:.10}"
            return Receipt(to, "unchanged", f"Nothing was posted on {request.label}: {moved}")
        return post(mr_session, details)
    except AccessRefused:
        if request.is_outsiders:
            raise CannotPost("a fork's or a bot's run has a read-only token") from None
        raise
