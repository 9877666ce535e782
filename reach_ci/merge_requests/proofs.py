"""A withdrawal that only code bears out ends when that code goes, or a guard could be added just for the argument."""

import re

from reach_ci.calls.context import Context
from reach_ci.core.decoding import decode
from reach_ci.core.records import fingerprint
from reach_ci.forges.merge_request_session import SaidSoFar, Thread


def line_name(line: str) -> str:
    return fingerprint(re.sub(r"\s", "", line))[:12]


def unproven(said: SaidSoFar, context: Context) -> list[Thread]:
    proofs = {answer.thread: answer.proof for answer in said.answers if answer.withdraws and answer.proof}
    threads = [each for each in said.threads if each.comment.id in proofs and not each.state.fixed]
    if not (threads and context.project.repository and context.change_range):
        return []
    blobs = context.project.repository.blobs(
        [f"{context.change_range.head}:{proofs[each.comment.id][0]}" for each in threads]
    )
    return [
        thread
        for thread, blob in zip(threads, blobs, strict=True)
        if proofs[thread.comment.id][1] not in map(line_name, decode(blob or b"").split("\n"))
    ]
