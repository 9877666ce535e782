"""Gitea's API. It has no threads: comments on one line of one review are shown as a conversation."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from msgspec import Struct

from reach_ci.core import http
from reach_ci.core.deadline import Deadline
from reach_ci.core.events import Say
from reach_ci.core.text import count
from reach_ci.forges import marker
from reach_ci.forges.discussion import Account, Comment, Discussion, page_of
from reach_ci.forges.gitea.paging import CountingApi
from reach_ci.forges.github.pull import Pull
from reach_ci.forges.merge_request import MergeRequest
from reach_ci.forges.protocol import Details, ForgeError, ListedRequest, ThreadDraft, ThreadsBlocked

_CURE = (
    "Set GITEA_TOKEN to a token with the scopes write:repository, write:issue and read:user,"
    " of a user who may write to the repository"
)
# A webhook shows a review's text and not its comments, so this is how ours is known there.
_OUR_REVIEW = f"{marker.START}review -->"


class _User(Struct):
    id: int = 0
    login: str = ""


class _Review(Struct):
    id: int
    state: str = ""
    comments_count: int = 0
    user: _User | None = None


class _Comment(Struct):
    """`position` is a line of the new file and `original_position` one of the old. Neither follows later pushes."""

    id: int
    body: str = ""
    user: _User | None = None
    resolver: _User | None = None
    path: str = ""
    position: int = 0
    original_position: int = 0

    @property
    def place(self) -> tuple[str, int]:
        return self.path, self.position or -self.original_position


class Client:
    comment_limit = 65_000
    threads_per_request = 50  # One review, and so one notification.

    def __init__(self, request: MergeRequest, token: str, deadline: Deadline, say: Say) -> None:
        self._api = CountingApi("Gitea", _CURE, self._exchange, request, deadline, say)
        self._request = request
        self._credentials = {"Authorization": f"token {token}"} if token else {}
        self._repository = f"/repos/{request.project}"
        self._pull = f"{self._repository}/pulls/{request.number}"
        self._reviews = f"{self._pull}/reviews"
        self._comments = f"{self._repository}/issues/{request.number}/comments"

    def _exchange(self, method: str, path: str, query: dict[str, int], body: Any) -> http.HttpAnswer:
        url = self._request.api_url.rstrip("/") + path
        return self._api.plainly(method, url, self._credentials, params=query, json=body)

    @cached_property
    def _user(self) -> _User:
        return self._api.get("/user", _User)

    def login(self) -> str:
        return self._user.login

    def check_write_access(self) -> None:
        if self._request.number:  # Each needs a scope of its own.
            self._api.probe(self._reviews)
            self._api.probe(self._comments)

    def details(self, *, settled: bool = False) -> Details:
        """Without Gitea's merge base, which is that of the last push but one until a queue has caught up."""
        return self._api.get(self._pull, Pull).details()

    def latest(self, most: int) -> list[ListedRequest]:
        return [each.listed() for each in self._api.pages(f"{self._repository}/pulls?state=all", Pull, most)]

    def _is_ours(self, comment: _Comment) -> bool:
        return comment.body.startswith(marker.START) and self._is_us(comment.user)

    def _is_us(self, user: _User | None) -> bool:
        bot = self._request.bot
        return user is not None and (user.login == bot if bot else user.id == self._user.id)

    def marker_authors(self) -> set[str]:
        found = self._api.pages(self._comments, _Comment)
        return {each.user.login for each in found if each.user and each.body.startswith(marker.START)}

    def _comment(self, comment: _Comment, resolver: _User | None = None) -> Comment:
        user = comment.user or _User()
        author = Account(user.login, user.id, is_bot=user.id < 0)  # As a job's account is.
        resolved_by = resolver.login if resolver else None
        return Comment(comment.id, comment.body, str(comment.id), resolved_by, author, self._is_ours(comment))

    def _page(self) -> list[Discussion]:
        return page_of(map(self._comment, self._api.pages(self._comments, _Comment)))

    def _comments_of(self, review: _Review) -> list[_Comment]:
        found = self._api.get(f"{self._reviews}/{review.id}/comments", list[_Comment]) if review.comments_count else []
        return sorted(found, key=lambda comment: comment.id)

    def _threads(self) -> list[Discussion]:
        """A reply on the web page joins the review that it is to. One through the API is a new review on that line."""
        groups: dict[object, list[_Comment]] = {}
        for review in self._api.pages(self._reviews, _Review):
            for comment in self._comments_of(review) if review.state != "PENDING" else ():
                groups.setdefault((review.id, comment.place), []).append(comment)
        threads: list[Discussion] = []
        for group in sorted(groups.values(), key=lambda group: group[0].id):
            # A person resolves all the findings of a conversation at once, and only its first comment records that.
            shared = None if self._is_us(group[0].resolver) else group[0].resolver
            comments = [self._comment(each, each.resolver or shared) for each in group]
            if earlier := _continued(
                comments[0], [each for each in threads if (each.path, each.line) == group[0].place]
            ):
                earlier.comments[:] = sorted([*earlier.comments, *comments], key=lambda comment: comment.id)
            else:
                threads.append(Discussion(comments, *group[0].place))
        return threads

    def discussions(self) -> list[Discussion]:
        return [*self._page(), *self._threads()]

    def add_comment(self, body: str) -> None:
        self._api.create(self._comments, {"body": body}, body, self._page)

    def edit_comment(self, comment: Comment, body: str) -> None:
        self._api.send("PATCH", f"{self._repository}/issues/comments/{comment.id}", {"body": body})

    def add_threads(self, drafts: Sequence[ThreadDraft], details: Details) -> None:
        text = f"{count(len(drafts), 'new finding')}. The summary comment has the whole review."
        self._add_review(text, list(map(_review_comment, drafts)), details.head)

    def reply(self, discussion: Discussion, body: str) -> None:
        """The API can only start another review on the same line, which the page of changed files shows below it."""
        if discussion.is_page:
            self.add_comment(body)
        else:
            position = {"new_position" if discussion.line > 0 else "old_position": abs(discussion.line)}
            self._add_review("", [{"path": discussion.path, "body": body, **position}], "")

    def may_write(self, account: Account) -> bool:
        """Only an administrator may ask for another's rights, but anyone may ask who can be assigned."""
        return any(user.login == account.login for user in self._api.get(f"{self._repository}/assignees", list[_User]))

    def _add_review(self, text: str, comments: list[dict[str, Any]], commit: str) -> None:
        def posted() -> list[Discussion]:
            self._clear_unsent_reviews()
            return self._threads()

        self._clear_unsent_reviews()
        review = {"commit_id": commit, "event": "COMMENT", "body": f"{_OUR_REVIEW}\n{text}", "comments": comments}
        self._api.create(self._reviews, review, comments[0]["body"], posted)

    def _clear_unsent_reviews(self) -> None:
        """Gitea publishes an unsent review along with the next one: a failed request's rest, or a person's draft."""
        answers = list(self._api.answers(self._reviews))
        reviews = [review for answer in answers for review in self._api.decode(answer, list[_Review])]
        # A job's token has a negative id, which Gitea's search for the sender's own draft takes for "anyone".
        if self._user.id < 0:
            first = answers[0] if answers else self._api.send("GET", self._reviews)
            if int(first.headers.get("X-Total-Count", 0)) > len(reviews):
                raise ThreadsBlocked(
                    "Gitea would publish somebody's unsent review along with a job's; give GITEA_TOKEN a bot's token"
                )
        for review in reviews:
            if review.state == "PENDING" and self._is_us(review.user):
                if not all(map(self._is_ours, self._comments_of(review))):
                    raise ThreadsBlocked(f"Gitea would publish {self.login()}'s unsent review too; send or delete it")
                self._api.send("DELETE", f"{self._reviews}/{review.id}")

    def edit_thread(self, thread: Comment, body: str) -> None:
        self.edit_comment(thread, body)

    def resolve(self, thread: Comment) -> None:
        try:
            self._api.send("POST", f"{self._repository}/pulls/comments/{thread.id}/resolve")
        except ForgeError as error:
            if error.status not in (404, 405):  # Forgejo cannot, nor Gitea before 1.26.
                raise

    def set_description(self, text: str) -> None:
        self._api.send("PATCH", self._pull, {"body": text})

    def thread_url(self, thread: Comment, details: Details) -> str:
        return f"{details.url}#issuecomment-{thread.id}"

    def suggestion_fence(self, lines: int) -> str:
        return ""


def _continued(first: Comment, on_its_line: list[Discussion]) -> Discussion | None:
    """The conversation that a review's first comment on a line goes on with. A finding starts a new one."""
    if not first.is_ours:
        return on_its_line[-1] if on_its_line else None
    to = (marker.read(None, marker.AnswerState, first.body) or marker.AnswerState()).to
    return next((each for each in on_its_line if any(comment.id in to for comment in each.comments)), None)


def _review_comment(draft: ThreadDraft) -> dict[str, Any]:
    """Gitea has no ranges, and shows the lines that lead up to a comment's."""
    last = draft.lines[-1]
    position = {"old_position": last.old} if last.sign == "-" else {"new_position": last.new}
    return {"path": draft.file.path, "body": draft.body, **position}
