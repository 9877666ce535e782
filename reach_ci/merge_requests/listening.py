"""Which comments wait for an answer. Each answer's marker names those that it is to, so none gets a second."""

from collections import Counter
from collections.abc import Iterator, Sequence

from reach_ci.calls.context import Context
from reach_ci.core.text import clip
from reach_ci.forges import marker
from reach_ci.forges.discussion import Account, Comment, Discussion
from reach_ci.forges.merge_request_session import MergeRequestSession, SaidSoFar, Thread
from reach_ci.merge_requests.addressing import NAME, addresses, command_in
from reach_ci.merge_requests.inquiry import Inquiry, Remark
from reach_ci.merge_requests.outcomes import outcome_of

# For one account. They end a loop with a bot that has a plain account and no marker.
MOST_IN_A_THREAD = 5
MOST_ELSEWHERE = 15
_MOST_IN_A_RUN = 20
_COMMENTS_SHOWN = 12
_COMMENT_LENGTH = 3000


def without_marker(body: str) -> str:
    return body.partition("\n")[2] if body.startswith(marker.START) else body


def standing_thread(discussion: Discussion, said: SaidSoFar, author: str) -> Thread | None:
    """One that the author resolved still counts against the change, so what they say there is weighed."""
    here = [each for each in said.threads if each.comment in discussion.comments]
    return next((each for each in reversed(here) if outcome_of(each, author).fate in ("open", "resolved")), None)


class Hearing:
    def __init__(self, mr_session: MergeRequestSession, context: Context) -> None:
        self._mr_session = mr_session
        self._context = context
        self._said = mr_session.earlier()
        self._author = mr_session.details().author
        self._answered = self._said.answered
        self._given: Counter[tuple[int, str]] = Counter()

    def inquiries(self) -> list[Inquiry]:
        names = self._names()
        found: list[Inquiry] = []
        for discussion in self._said.discussions:
            for asking, thread, is_last in self._waiting(discussion, names):
                if len(found) == _MOST_IN_A_RUN:
                    self._context.say("WARNING", f"Only {_MOST_IN_A_RUN} comments are answered now; the rest next time")
                    return found
                found.append(self._inquiry(asking, discussion, thread, names, is_last=is_last))
        return found

    def _names(self) -> list[str]:
        """Where the token is a person's, their name means them."""
        comments = [comment for each in self._said.discussions for comment in each.comments]
        if not any("@" in comment.body and not comment.is_ours for comment in comments):
            return [NAME]
        login = self._mr_session.forge.login()
        also_talks = any(each.author.login == login and not each.is_ours for each in comments)
        return [NAME] if also_talks or login == self._author or self._context.attended else [NAME, login]

    def _waiting(self, discussion: Discussion, names: list[str]) -> Iterator[tuple[list[Comment], Thread | None, bool]]:
        first = discussion.comments[0]
        is_ours = first.is_ours and not discussion.is_page
        if is_ours and marker.recipe_of(first.body) != marker.slug(self._mr_session.recipe):
            return
        thread = standing_thread(discussion, self._said, self._author)
        # A reply to the summary is for us. One in a settled thread is mostly a word of thanks.
        is_all_for_us = bool(thread) or (is_ours and not discussion.path)
        place, most = (thread.comment.id, MOST_IN_A_THREAD) if thread else (0, MOST_ELSEWHERE)
        heard = [
            comment
            for comment in discussion.comments
            if not (comment.author.is_bot or comment.body.startswith(marker.START) or comment.id in self._answered)
            if comment.body.strip() and (is_all_for_us or addresses(comment.body, names))
        ]
        groups = [[each] for each in heard if discussion.is_page or command_in(each.body, names)]
        if together := [each for each in heard if [each] not in groups]:
            groups.append(together)
        for group in groups:
            if asking := [each for each in group if self._count(place, each.author.login) < most]:
                self._given[place, asker := asking[-1].author.login] += 1
                yield asking, thread, self._count(place, asker) == most

    def _count(self, place: int, login: str) -> int:
        """The answers that this account has had in the thread that `place` starts, or else outside our threads."""
        earlier = sum((each.thread, each.asker) == (place, login) for each in self._said.answers)
        return earlier + self._given[place, login]

    def _inquiry(
        self, asking: list[Comment], discussion: Discussion, thread: Thread | None, names: list[str], is_last: bool
    ) -> Inquiry:
        last = asking[-1]
        command = command_in(last.body, names)
        return Inquiry(
            ids=[each.id for each in asking],
            asker=last.author.login,
            remarks=[] if command else self._remarks(discussion, asking),
            path=discussion.path,
            line=max(discussion.line, 0),
            finding=thread.state.fingerprint if thread else "",
            is_addressed=any(addresses(each.body, names) for each in asking),
            from_a_reviewer=any(self._is_reviewer(each.author) for each in asking),
            command=command,
            is_refused=bool(command) and not self._mr_session.may_write(last.author),
            is_last=is_last,
        )

    def _remarks(self, discussion: Discussion, asking: Sequence[Comment]) -> list[Remark]:
        """On the page, only what passed between the asker and us: the rest is other people's business."""
        comments, login = discussion.comments, asking[-1].author.login
        if discussion.is_page:
            comments = [
                each
                for each in comments
                if (each.id <= asking[-1].id and each.author.login == login and not each.is_ours)
                or (
                    each.is_ours
                    and (answer := marker.read(None, marker.AnswerState, each.body))
                    and answer.asker == login
                )
            ]
        shown = [*comments[:1], *comments[1:][1 - _COMMENTS_SHOWN :]]
        return [
            Remark(
                self._speaker(each),
                clip(self._context.redactor.text(without_marker(each.body)), _COMMENT_LENGTH),
                each in asking,
            )
            for each in shown
        ]

    def _speaker(self, comment: Comment) -> str:
        if comment.is_ours:
            return "You"
        if comment.author.login == self._author:
            return "The change's author"
        return "A reviewer" if self._is_reviewer(comment.author) else "Someone else"

    def _is_reviewer(self, account: Account) -> bool:
        return account.login != self._author and not account.is_bot and self._mr_session.may_write(account)
