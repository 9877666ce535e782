"""GitLab, through python-gitlab."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import Any
from urllib.parse import quote

import gitlab
import requests
from msgspec import Struct, field

from reach_ci.core import http
from reach_ci.core.deadline import Deadline
from reach_ci.core.events import Say
from reach_ci.forges import marker
from reach_ci.forges.discussion import Account, Comment, Discussion, page_of
from reach_ci.forges.merge_request import MergeRequest
from reach_ci.forges.protocol import Details, ForgeError, ListedRequest, ThreadDraft
from reach_ci.forges.rest_api import REQUEST_SECONDS, Api

_CURE = (
    "Set GITLAB_TOKEN to an access token with the Developer role and the api scope,"
    " or to a fine-grained one with the right that GitLab names"
)
_SECONDS_OF_A_PUSH = 10
_DEVELOPER = 30
# How GitLab names the accounts of access tokens, and service accounts.
_BOT = r"(?:project|group)_\d+_bot|service_account_"
_POLL_PAUSES = (0.2, 0.5, 1, 2, 4)


class _User(Struct):
    username: str = ""
    id: int = 0
    bot: bool = False


class _Member(Struct):
    access_level: int


class _Position(Struct):
    new_path: str | None = None
    new_line: int | None = None


class _DiffRefs(Struct):
    base_sha: str | None = None
    start_sha: str | None = None
    head_sha: str | None = None


class _MergeRequest(Struct):
    sha: str | None = None
    title: str = ""
    description: str | None = None
    target_branch: str = ""
    web_url: str = ""
    author: _User = field(default_factory=_User)
    diff_refs: _DiffRefs | None = None
    iid: int = 0
    state: str = ""
    draft: bool = False
    labels: tuple[str, ...] = ()


class _Note(Struct):
    id: int
    body: str = ""
    author: _User = field(default_factory=_User)
    resolved: bool | None = None
    resolved_by: _User | None = None
    resolved_at: datetime | None = None
    created_at: datetime | None = None
    system: bool = False
    internal: bool = False
    position: _Position | None = None


class _Discussion(Struct):
    id: str
    notes: list[_Note] = []
    individual_note: bool = False

    @property
    def was_resolved_by_a_push(self) -> bool:
        """A project may have that done in the pusher's name. Only the note that the same push adds gives it away."""
        first = self.notes[0]
        return bool(first.resolved) and any(
            note.system
            and note.body.startswith("changed this line in")
            and note.author == first.resolved_by
            and _are_close(note.created_at, first.resolved_at)
            for note in self.notes
        )


def _are_close(one: datetime | None, other: datetime | None) -> bool:
    return not (one and other) or abs(one.timestamp() - other.timestamp()) <= _SECONDS_OF_A_PUSH


class _Token(Struct):
    scopes: list[str]


class _Refused(Exception):
    """Carries a whole answer past python-gitlab, whose own errors drop the headers."""


def _stop_at_failure(response: requests.Response, **_: Any) -> None:
    # This also stops a redirect, which would take the token along to any host.
    if response.status_code >= 300:
        raise _Refused(http.HttpAnswer(response.status_code, response.headers, response.content))


class Client:
    comment_limit = 500_000  # The limit is 1,000,000 characters, and an instance may cap the bytes.
    threads_per_request = 1  # Publishing drafts together can lose or repeat them.

    def __init__(self, request: MergeRequest, token: str, deadline: Deadline, say: Say) -> None:
        self._api = Api("GitLab", _CURE, self._exchange, request, deadline, say)
        self._gitlab = gitlab.Gitlab(
            request.api_url.rstrip("/").removesuffix("/api/v4"),
            private_token=token or None,
            ssl_verify=self._api.ca_bundle,
            timeout=REQUEST_SECONDS,
            user_agent=http.USER_AGENT,
        )
        self._gitlab.session.hooks["response"].append(_stop_at_failure)
        self._request = request
        self._path = f"/projects/{quote(request.project, safe='')}/merge_requests/{request.number}"

    def _exchange(self, method: str, path: str, query: dict[str, int], body: Any) -> http.HttpAnswer:
        try:
            response = self._gitlab.http_request(method, path, query_data=query, post_data=body)
        except _Refused as refused:
            answer: http.HttpAnswer = refused.args[0]
            return answer
        return http.HttpAnswer(response.status_code, response.headers, response.content)

    @cached_property
    def _login(self) -> str:
        return self._request.bot or self._api.get("/user", _User).username

    def login(self) -> str:
        return self._login

    def check_write_access(self) -> None:
        try:
            scopes = self._api.decode(self._api.once("GET", "/personal_access_tokens/self"), _Token).scopes
        except ForgeError:  # Older releases and OAuth tokens cannot tell.
            scopes = None
        if scopes is None or "granular" in scopes:  # A fine-grained token does not list its rights.
            if self._request.number:
                self._api.probe(f"{self._path}/discussions")
        elif "api" not in scopes:
            raise self._api.refusal(f"the token has only the scopes {', '.join(scopes)}")

    def details(self, *, settled: bool = False) -> Details:
        """Just after a push, GitLab has not worked out the diff yet. `settled` waits for it."""
        for pause in (*(_POLL_PAUSES if settled else ()), 0):
            found = self._api.get(self._path, _MergeRequest)
            refs = found.diff_refs or _DiffRefs()
            if ready := bool(refs.head_sha) and found.sha in (None, refs.head_sha):
                break
            self._api.deadline.sleep(pause)
        commits = (refs.base_sha or "", refs.start_sha or "") if ready else ("", "")
        head = found.sha or refs.head_sha or ""
        about = (found.author.username, found.title, found.description or "", found.target_branch, found.web_url)
        return Details(head, *about, *commits, found.draft, found.labels)

    def latest(self, most: int) -> list[ListedRequest]:
        found = self._api.pages(self._path.rpartition("/")[0], _MergeRequest, most)
        return [ListedRequest(each.iid, each.author.username, each.state == "opened") for each in found]

    def marker_authors(self) -> set[str]:
        notes = self._api.pages(f"{self._path}/notes", _Note)
        return {note.author.username for note in notes if note.body.startswith(marker.START)}

    def discussions(self) -> list[Discussion]:
        """A reply to a single note would make it a thread, which can block the merge, so those count as the page.

        An internal note does not, since only a reply to it is internal too.
        """
        loose, threads = [], []
        for each in self._api.pages(f"{self._path}/discussions", _Discussion):
            comments = [self._comment(note, each.id) for note in each.notes if not note.system]
            if each.individual_note and not any(note.internal for note in each.notes):
                loose += comments
            elif comments:
                at = each.notes[0].position or _Position()
                threads.append(
                    Discussion(comments, at.new_path or "", at.new_line or 0, lapsed=each.was_resolved_by_a_push)
                )
        return [*page_of(loose), *threads]

    def _comment(self, note: _Note, thread_id: str) -> Comment:
        user = note.author
        author = Account(user.username, user.id, user.bot or bool(re.match(_BOT, user.username)))
        resolver = (note.resolved_by or _User()).username if note.resolved else None
        is_ours = note.body.startswith(marker.START) and user.username == self._login
        return Comment(note.id, note.body, thread_id, resolver, author, is_ours)

    def may_write(self, account: Account) -> bool:
        project = quote(self._request.project, safe="")
        return self._api.get(f"/projects/{project}/members/all/{account.id}", _Member).access_level >= _DEVELOPER

    def reply(self, discussion: Discussion, body: str) -> None:
        thread = "" if discussion.is_page else f"/discussions/{discussion.comments[0].thread_id}"
        self._api.create(f"{self._path}{thread}/notes", {"body": body}, body, self.discussions)

    def add_comment(self, body: str) -> None:
        self._api.create(f"{self._path}/notes", {"body": body}, body, self.discussions)

    def edit_comment(self, comment: Comment, body: str) -> None:
        self._api.send("PUT", f"{self._path}/notes/{comment.id}", {"body": body})

    def add_threads(self, drafts: Sequence[ThreadDraft], details: Details) -> None:
        [(body, file, lines)] = drafts
        position: dict[str, Any] = {"position_type": "text", "old_path": file.old_path, "new_path": file.path}
        position |= {"base_sha": details.base, "start_sha": details.start, "head_sha": details.head}
        if lines[0].sign != "+":
            position["old_line"] = lines[0].old
        if lines[0].sign != "-":
            position["new_line"] = lines[0].new
        self._api.create(f"{self._path}/discussions", {"body": body, "position": position}, body, self.discussions)

    def edit_thread(self, thread: Comment, body: str) -> None:
        self._api.send("PUT", f"{self._path}/discussions/{thread.thread_id}/notes/{thread.id}", {"body": body})

    def resolve(self, thread: Comment) -> None:
        self._api.send("PUT", f"{self._path}/discussions/{thread.thread_id}", {"resolved": True})

    def set_description(self, text: str) -> None:
        self._api.send("PUT", self._path, {"description": text})

    def thread_url(self, thread: Comment, details: Details) -> str:
        return f"{details.url}#note_{thread.id}"

    def suggestion_fence(self, lines: int) -> str:
        return f"suggestion:-0+{lines - 1}"
