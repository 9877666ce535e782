"""The builtin `review.recall`: what earlier runs said on this merge request, and what people made of it."""

from typing import Any

from reach_ci.core.errors import ToolError
from reach_ci.toolbox.review.records import OpenThread, Recall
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
        threads=[
            OpenThread(state.fingerprint, state.rule, state.path, *state.anchor.partition(":")[::2])
            for _, state in threads
        ],
        resolved=[each.state.fingerprint for each in resolved],
        dismissed=[each.state.fingerprint for each in dismissed],
    )
