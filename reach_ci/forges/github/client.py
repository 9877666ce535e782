"""GitHub, through PyGithub."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any
from urllib.parse import quote

import github
from msgspec import Struct
from requests.structures import CaseInsensitiveDict

from reach_ci.core import http
from reach_ci.core.deadline import Deadline
from reach_ci.core.events import Say
from reach_ci.core.text import count
from reach_ci.forges import marker
from reach_ci.forges.discussion import Account, Comment, Discussion, page_of
from reach_ci.forges.github.pull import Pull
from reach_ci.forges.merge_request import MergeRequest
from reach_ci.forges.protocol import AccessRefused, Details, ForgeError, ListedRequest, ThreadDraft
from reach_ci.forges.rest_api import REQUEST_SECONDS, Api

_CURE = "Give GITHUB_TOKEN the permission `pull-requests: write` (for a classic token, the repo scope)"
_THREADS = """query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { reviewThreads(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes { id isResolved resolvedBy { login } comments(first: 1) { nodes { fullDatabaseId } } }
  } } }
}"""
_RESOLVE = "mutation($threadId: ID!) { resolveReviewThread(input: {threadId: $threadId}) { thread { id } } }"


class _User(Struct):
    login: str = ""
    id: int = 0
    type: str = ""


class _Permission(Struct):
    permission: str


class _Comment(Struct):
    id: int
    body: str = ""
    user: _User | None = None
    in_reply_to_id: int | None = None
    path: str = ""
    line: int | None = None


class _GraphAnswer(Struct):
    data: dict[str, Any] | None = None
    errors: list[dict[str, Any]] = []


class Client:
    comment_limit = 65_000
    threads_per_request = 50  # One review, and so one notification.

    def __init__(self, request: MergeRequest, token: str, deadline: Deadline, say: Say) -> None:
        self._api = Api("GitHub", _CURE, self._exchange, request, deadline, say)
        self._requester = github.Github(
            auth=github.Auth.Token(token) if token else None,
            base_url=request.api_url.rstrip("/"),
            timeout=REQUEST_SECONDS,
            user_agent=http.USER_AGENT,
            verify=self._api.ca_bundle,
            retry=None,
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester
        self._request = request
        self._is_classic = token.startswith(("ghp_", "gho_"))
        self._repository = f"/repos/{request.project}"
        self._pull = f"{self._repository}/pulls/{request.number}"
        self._comments = f"{self._repository}/issues/{request.number}/comments"

    def _exchange(self, method: str, path: str, query: dict[str, int], body: Any) -> http.HttpAnswer:
        try:
            status, headers, text = self._requester.requestJson(method, path, query, input=body)
        except (AssertionError, RuntimeError) as error:  # How PyGithub refuses to take the token to another host.
            raise ForgeError(f"GitHub's addresses disagree ({error}); check GITHUB_API_URL") from None
        return http.HttpAnswer(status, CaseInsensitiveDict(headers), text.encode())

    def _graph(self, query: str, **variables: Any) -> Any:
        url = self._request.graphql_url or self._requester.graphql_url
        answer = self._api.decode(self._api.send("POST", url, {"query": query, "variables": variables}), _GraphAnswer)
        if answer.errors or answer.data is None:  # These come with a 200.
            said = f"GitHub answered: {'; '.join(str(error.get('message')) for error in answer.errors)}"
            refused = any(error.get("type") in ("FORBIDDEN", "INSUFFICIENT_SCOPES") for error in answer.errors)
            raise self._api.refusal(said) if refused else ForgeError(said)
        return answer.data

    @cached_property
    def _login(self) -> str:
        try:
            return self._request.bot or self._api.get("/user", _User).login
        except AccessRefused as error:
            if error.status != 403:
                raise
        # /user is closed to an app's token, as GITHUB_TOKEN is. REST spells an app's name with this suffix.
        try:
            return f"{self._graph('query { viewer { login } }')['viewer']['login'].removesuffix('[bot]')}[bot]"
        except (ForgeError, KeyError) as error:
            if getattr(error, "retryable", False):
                raise
            return "github-actions[bot]"

    def login(self) -> str:
        return self._login

    def check_write_access(self) -> None:
        if self._request.number:
            # A classic token that lacks the scope is told "not found".
            self._api.probe(f"{self._pull}/comments", (401, 403, 404) if self._is_classic else (401, 403))

    def details(self, *, settled: bool = False) -> Details:
        return self._api.get(self._pull, Pull).details()

    def latest(self, most: int) -> list[ListedRequest]:
        return [each.listed() for each in self._api.pages(f"{self._repository}/pulls?state=all", Pull, most)]

    def _comment(self, comment: _Comment) -> Comment:
        user = comment.user or _User()
        is_ours = comment.body.startswith(marker.START) and user.login == self._login
        return Comment(
            comment.id, comment.body, author=Account(user.login, user.id, user.type == "Bot"), is_ours=is_ours
        )

    def marker_authors(self) -> set[str]:
        found = self._api.pages(self._comments, _Comment)
        return {each.user.login for each in found if each.user and each.body.startswith(marker.START)}

    def _page(self) -> list[Discussion]:
        return page_of(map(self._comment, self._api.pages(self._comments, _Comment)))

    def _threads(self) -> list[Discussion]:
        threads: dict[int, Discussion] = {}
        for each in sorted(self._api.pages(f"{self._pull}/comments", _Comment), key=lambda each: each.id):
            thread = threads.setdefault(each.in_reply_to_id or each.id, Discussion([], each.path, each.line or 0))
            thread.comments.append(self._comment(each))
        return list(threads.values())

    def discussions(self) -> list[Discussion]:
        """Only GraphQL has a thread's id and who resolved it, which matter for those that we started."""
        page, threads = self._page(), self._threads()
        ours = {each.comments[0].id: each.comments for each in threads if each.comments[0].is_ours}
        owner, _, name = self._request.project.partition("/")
        after = None
        while ours:
            data = self._graph(_THREADS, owner=owner, name=name, number=self._request.number, after=after)
            found = data["repository"]["pullRequest"]["reviewThreads"]
            for thread in found["nodes"]:
                resolver = (thread.get("resolvedBy") or {}).get("login", "") if thread["isResolved"] else None
                for first in thread["comments"]["nodes"][:1]:
                    if comments := ours.get(int(first["fullDatabaseId"] or 0)):
                        comments[0] = comments[0]._replace(thread_id=thread["id"], resolved_by=resolver)
            if not found["pageInfo"]["hasNextPage"]:
                break
            after = found["pageInfo"]["endCursor"]
        return [*page, *threads]

    def may_write(self, account: Account) -> bool:
        """A comment's `author_association` cannot tell: a member may lack the right, and a private one is not shown."""
        path = f"{self._repository}/collaborators/{quote(account.login, safe='')}/permission"
        return self._api.get(path, _Permission).permission in ("admin", "write")

    def reply(self, discussion: Discussion, body: str) -> None:
        if discussion.is_page:
            self.add_comment(body)
        else:
            path = f"{self._pull}/comments/{discussion.comments[0].id}/replies"
            self._api.create(path, {"body": body}, body, self._threads)

    def add_comment(self, body: str) -> None:
        self._api.create(self._comments, {"body": body}, body, self._page)

    def edit_comment(self, comment: Comment, body: str) -> None:
        self._api.send("PATCH", f"{self._repository}/issues/comments/{comment.id}", {"body": body})

    def add_threads(self, drafts: Sequence[ThreadDraft], details: Details) -> None:
        review = {"commit_id": details.head, "event": "COMMENT", "comments": list(map(_review_comment, drafts))}
        review["body"] = f"{count(len(drafts), 'new finding')}. The summary comment has the whole review."
        self._api.create(f"{self._pull}/reviews", review, drafts[0].body, self._threads)

    def edit_thread(self, thread: Comment, body: str) -> None:
        self._api.send("PATCH", f"{self._repository}/pulls/comments/{thread.id}", {"body": body})

    def resolve(self, thread: Comment) -> None:
        if thread.thread_id:
            self._graph(_RESOLVE, threadId=thread.thread_id)

    def set_description(self, text: str) -> None:
        self._api.send("PATCH", self._pull, {"body": text})

    def thread_url(self, thread: Comment, details: Details) -> str:
        return f"{details.url}#discussion_r{thread.id}"

    def suggestion_fence(self, lines: int) -> str:
        return "suggestion"


def _review_comment(draft: ThreadDraft) -> dict[str, Any]:
    first, last = draft.lines[0], draft.lines[-1]
    if first.sign == "-":
        return {"path": draft.file.path, "body": draft.body, "side": "LEFT", "line": first.old}
    span = {"start_line": first.new, "start_side": "RIGHT"} if last.new > first.new else {}
    return {"path": draft.file.path, "body": draft.body, "side": "RIGHT", "line": last.new, **span}
