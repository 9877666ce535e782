"""What passes from one run on a merge request to the next. The builtin `review.recall` reads it."""

from typing import Any

from reach_ci.core.errors import ToolError
from reach_ci.core.records import ForMergeRequest
from reach_ci.toolbox.review import placement
from reach_ci.toolbox.review.edits import content_name
from reach_ci.toolbox.review.masking import masked
from reach_ci.toolbox.review.records import Change, CheckResults, ModelResults, OpenThread, Recall
from reach_ci.tools.context import Context


def recall(context: Context, *, afresh: bool = False) -> Recall:
    link = context.link
    if not (link and link.token and link.uses):
        return Recall()
    try:
        memory: dict[str, Any] = link.memory()
        threads = [each for each in link.earlier().threads if not each.state.fixed] if "comment" in link.uses else []
        resolved = [each for each in threads if each.comment.resolved_by is not None]
        # An author may silence a thread on their own change, but not open the gate.
        dismissed = [each for each in resolved if each.comment.resolved_by != link.details().author]
    except ToolError:
        # The link keeps this failure, and raises it before the model is paid and at delivery. The checks still run.
        return Recall()
    return Recall(
        posts=True,
        afresh=afresh,
        memory=memory,
        threads=[OpenThread(each.state.fingerprint, each.state.rule, each.state.path) for each in threads],
        dismissed=[each.state.fingerprint for each in dismissed],
    )


def for_next_run(
    context: Context,
    change: Change,
    checks: CheckResults,
    lint: CheckResults | None,
    model: ModelResults,
    recall: Recall,
) -> ForMergeRequest:
    asked_about = {thread.path for thread in recall.threads if thread.rule == placement.RULE}
    diffs = [masked(file, context.redactor) for file in change.files if file.path in asked_about]
    lines_left = {name for diff in diffs for name in placement.line_fingerprints(diff).values()}

    def may_stand(thread: OpenThread) -> bool:
        """Whether the finding could be absent for some other reason than a fix."""
        if thread.rule == placement.RULE:
            return thread.fingerprint in lines_left and thread.fingerprint not in model.withdrawn
        source = lint if thread.rule.startswith("lint/") else checks
        return not (source and source.complete)

    memory: dict[str, Any] = {"change": content_name([file.diff for file in change.files]), "model": model.memory or {}}
    return ForMergeRequest(memory=memory, keep_open=[each.fingerprint for each in recall.threads if may_stand(each)])
