"""One run's dealings with one merge request. Each thing is asked once, and so is each failure."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ReachError, ToolError
from reach_ci.core.events import Say
from reach_ci.forges import marker
from reach_ci.forges.discussion import Account, Comment, Discussion, ours
from reach_ci.forges.marker import AnswerState, DescriptionState, SummaryState, ThreadState
from reach_ci.forges.merge_request import MergeRequest
from reach_ci.forges.platform import connect
from reach_ci.forges.protocol import AccessRefused, Details, Forge
from reach_ci.git.change_range import ChangeRange
from reach_ci.git.contents import changed_files
from reach_ci.git.diff import FileDiff
from reach_ci.git.repository import Repository

T = TypeVar("T")


class Thread(NamedTuple):
    """An answer withdraws its finding first; the thread's own marker says so once the thread is resolved too."""

    comment: Comment
    state: ThreadState
    is_withdrawn: bool = False
    replies: tuple[Comment, ...] = ()


class SaidSoFar(NamedTuple):
    """What this recipe has said on the merge request so far. `answers` are those of any recipe."""

    summary: Comment | None
    state: SummaryState
    threads: list[Thread]
    answers: list[AnswerState]
    discussions: list[Discussion]

    @property
    def answered(self) -> set[int]:
        return {comment for answer in self.answers for comment in answer.to}


class MergeRequestSession:
    """`uses` has the parts of the merge request that the run delivers to: "comment" or "description"."""

    def __init__(
        self, request: MergeRequest, token: str, recipe: str, uses: frozenset[str], deadline: Deadline, say: Say
    ) -> None:
        self.request = request
        self.token = token
        self.recipe = recipe
        self.uses = uses
        self._connection = (deadline, say)
        self._answers: dict[str, tuple[threading.Lock, list[Any]]] = {}

    def _once(self, name: str, ask: Callable[[], T]) -> T:
        lock, answer = self._answers.setdefault(name, (threading.Lock(), []))
        with lock:
            if not answer:
                try:
                    answer.append(ask())
                except ToolError as error:
                    answer.append(error)
        if isinstance(answer[0], ToolError):
            raise answer[0]
        result: T = answer[0]
        return result

    @property
    def forge(self) -> Forge:
        return self._once("forge", lambda: connect(self.request, self.token, *self._connection))

    def details(self) -> Details:
        return self._once("details", self.forge.details)

    def may_write(self, account: Account) -> bool:
        def ask() -> bool:
            try:
                return self.forge.may_write(account)
            except AccessRefused as error:
                if error.status != 404:  # Which is the answer for someone who is no member.
                    _, say = self._connection
                    say("WARNING", f"The token may not ask what {account.login} may do, so they count as an outsider")
                return False

        return self._once(f"rights of {account.login}", ask)

    def files(self, change_range: ChangeRange, repository: Repository | None) -> list[FileDiff]:
        return self._once("files", lambda: changed_files(change_range, repository))

    def earlier(self) -> SaidSoFar:
        return self._once("earlier", self.now)

    def now(self) -> SaidSoFar:
        """Asked anew each time."""
        discussions = self.forge.discussions()
        written = sorted(ours(discussions), key=lambda comment: comment.id)
        summaries = ((each, marker.read(self.recipe, SummaryState, each.body)) for each in written)
        summary, state = next(((each, state) for each, state in summaries if state), (None, SummaryState()))
        all_ours = (comment for each in discussions for comment in each.comments if comment.is_ours)
        answers = [answer for each in all_ours if (answer := marker.read(None, AnswerState, each.body))]
        withdrawn = {each.thread for each in answers if each.withdraws}
        threads = [
            Thread(comment, said, said.withdrawn or comment.id in withdrawn, tuple(each.comments[at + 1 :]))
            for each in discussions
            for at, comment in enumerate(() if each.lapsed or each.is_page else each.comments)
            if comment.is_ours and (said := marker.read(self.recipe, ThreadState, comment.body))
        ]
        return SaidSoFar(summary, state, threads, answers, discussions)

    def memory(self) -> dict[str, Any]:
        """What the last delivered report asked to have kept."""
        if "comment" in self.uses:
            return self.earlier().state.memory
        _, part, _ = marker.split_description(self.recipe, self.details().description)
        return (marker.read(self.recipe, DescriptionState, part) or DescriptionState()).memory

    def start_asking(self) -> None:
        """Talk to the forge while git is busy. A failure is kept, for whoever needs the answer."""

        def ask() -> None:
            with suppress(ReachError):
                self.memory()
                self.details()

        if self.token and self.uses:
            threading.Thread(target=ask, daemon=True).start()

    def check_before_paying(self) -> None:
        """Fail now if the answer could not be posted. An outsider's run has other ways to show it."""
        if self.token and self.uses and not self.request.is_outsiders:
            self.memory()
            if self.details().head == self.request.head:  # A job that a push overtook will post nothing.
                self._once("access", self.forge.check_write_access)
