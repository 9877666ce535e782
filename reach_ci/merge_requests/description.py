"""The destination `mr=description`: our own marked part of the description. The author's text is left alone."""

from reach_ci.calls.context import Context
from reach_ci.core.errors import ToolError
from reach_ci.core.records import Receipt, RunResult, fingerprint
from reach_ci.forges import marker
from reach_ci.forges.merge_request_session import MergeRequestSession
from reach_ci.forges.protocol import Details
from reach_ci.merge_requests.skip_reasons import CannotPost, guarded
from reach_ci.merge_requests.summary_text import summary_text

_TO = "mr=description"
_LEAST_ROOM = 500


def deliver(result: RunResult, context: Context) -> Receipt:
    if result.status != "ok":
        return Receipt(_TO, "unchanged", "The description was left as it is, because the run failed")
    try:
        return guarded(_TO, result, context, lambda mr_session, details: _post(result, mr_session, details))
    except CannotPost as why:
        return Receipt(_TO, "unchanged", f"The description was left as it is, because {why}")


def _post(result: RunResult, mr_session: MergeRequestSession, details: Details) -> Receipt:
    before, ours, after = marker.split_description(mr_session.recipe, details.description)
    limit = mr_session.forge.comment_limit
    memory = result.report.mr.memory if result.report else {}
    state = marker.DescriptionState(digest=fingerprint(summary_text(result, limit)), memory=memory)
    if state == marker.read(mr_session.recipe, marker.DescriptionState, ours):
        return Receipt(_TO, "unchanged", f"The description of {mr_session.request.label} is up to date")
    if before and not ours:
        before += "\n\n"
    start, end = f"{before}{marker.write(mr_session.recipe, state)}\n", f"\n\n{marker.DESCRIPTION_END}{after}"
    if (room := limit - len(start) - len(end)) < _LEAST_ROOM:
        raise ToolError(f"the description of {mr_session.request.label} has no room left; shorten it")
    mr_session.forge.set_description(start + summary_text(result, room) + end)
    return Receipt(_TO, "sent", f"Updated the description of {mr_session.request.label}")
