"""The builtin `review.recall`: what earlier runs said on this merge request, and what people made of it."""

from collections.abc import Mapping
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
from msgspec import Struct

from reach_ci.calls.context import Context
from reach_ci.core.errors import ToolError
from reach_ci.merge_requests.inquiry import Inquiry

if TYPE_CHECKING:
    from reach_ci.forges.merge_request_session import Thread

T = TypeVar("T")


class OpenThread(Struct, frozen=True):
    """`title` and `anchor` are hashes of the finding's title and of its line, and `headline` and `quote` their text.

    `reason` is why it was dismissed, where anyone said.
    """

    fingerprint: str
    rule: str
    path: str
    title: str
    anchor: str
    headline: str = ""
    severity: str = ""
    quote: str = ""
    reason: str = ""


class Recall(Struct, frozen=True, kw_only=True):
    """`posts` is false where nothing will be kept. `resolved` has the threads that anyone resolved, and
    `dismissed` those that a reviewer did, or that we withdrew. A review that `is_asked_for` is never skipped.
    """

    posts: bool = False
    afresh: bool = False
    is_asked_for: bool = False
    memory: dict[str, Any] = {}
    threads: list[OpenThread] = []
    resolved: list[str] = []
    dismissed: list[str] = []
    inquiries: list[Inquiry] = []
    reopened: dict[str, str] = {}  # The path of each withdrawn finding whose proof is gone.

    def answer(self, name: str, kind: type[T], asked: Mapping[str, Any]) -> T | None:
        """What the memory holds under `name`, if it was the answer to the same question."""
        if self.afresh or any(self.memory.get(key) != value for key, value in asked.items()):
            return None
        try:
            return msgspec.convert(self.memory.get(name), kind)
        except msgspec.ValidationError:
            return None


def recall(context: Context, *, afresh: bool = False, listens: bool = False) -> Recall:
    """A recipe that `listens` obeys commands, and must have a step that answers the `inquiries`."""
    mr_session = context.mr_session
    if not (mr_session and mr_session.token and mr_session.uses):
        return Recall()
    from reach_ci.merge_requests.listening import Hearing
    from reach_ci.merge_requests.outcomes import outcome_of
    from reach_ci.merge_requests.proofs import unproven

    try:
        # A model's first call has to wait for this.
        with context.models.right_of_way() if context.settings.endpoints() else nullcontext():
            memory: dict[str, Any] = mr_session.memory()
        if "comment" not in mr_session.uses:
            return Recall(posts=True, afresh=afresh, memory=memory)
        reopened = unproven(mr_session.earlier(), context)
        threads = [each for each in mr_session.earlier().threads if not (each.state.fixed or each in reopened)]
        outcomes = {each.state.fingerprint: outcome_of(each, mr_session.details().author) for each in threads}
    except ToolError:
        # The session keeps this failure, and raises it before the model is paid and at delivery. The checks still run.
        return Recall()
    inquiries: list[Inquiry] = []
    failure = None
    try:
        inquiries = Hearing(mr_session, context).inquiries() if listens else []
    except ToolError as error:
        failure = error
    commands = {each.command for each in inquiries if each.command and not each.is_refused}
    recalled = Recall(
        posts=True,
        afresh=afresh or "full" in commands,
        is_asked_for=afresh or bool(commands),
        memory=memory,
        threads=[_open_thread(each, mr_session.details().author, context) for each in threads],
        resolved=[name for name, each in outcomes.items() if each.fate != "open"],
        # An author may silence a thread on their own change, but not open the gate.
        dismissed=[name for name, each in outcomes.items() if each.fate in ("dismissed", "withdrawn")],
        inquiries=inquiries,
        reopened={each.state.fingerprint: each.state.path for each in reopened},
    )
    if failure:
        raise ToolError(f"no comment was answered: {failure}", partial=recalled)
    return recalled


def _open_thread(thread: "Thread", author: str, context: Context) -> OpenThread:
    from reach_ci.merge_requests.outcomes import outcome_of, reason_given

    state, outcome = thread.state, outcome_of(thread, author)
    reason = context.redactor.text(reason_given(thread))
    hashes = state.anchor.partition(":")[::2]
    return OpenThread(
        state.fingerprint, state.rule, state.path, *hashes, outcome.title, outcome.severity, state.quote, reason
    )
