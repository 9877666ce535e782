"""What reach-ci needs of a forge's API."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from reach_ci.core.errors import RateLimited, ToolError
from reach_ci.forges.discussion import Account, Comment, Discussion
from reach_ci.forges.merge_request import Badges
from reach_ci.git.diff import DiffLine, FileDiff


class ForgeError(ToolError):
    """`status` is the HTTP status, or 0 where there was no answer."""

    status = 0


class AccessRefused(ForgeError):
    """The token may not do this."""


class Throttled(ForgeError, RateLimited):
    pass


class ContentRefused(ForgeError):
    """The request was understood and turned down, as for a position outside the diff."""


class ThreadsBlocked(ContentRefused):
    """No thread can be written in for now, whatever its content. A later run may succeed."""


class Details(NamedTuple):
    """`base` and `start` are the commits that a forge may want in a position; they are empty until it has them."""

    head: str
    author: str
    title: str
    description: str
    target_branch: str
    url: str
    base: str = ""
    start: str = ""
    is_draft: bool = False
    labels: tuple[str, ...] = ()
    is_fork: bool = False

    @property
    def badges(self) -> Badges:
        return Badges(self.author, self.is_draft, self.labels)


class ListedRequest(NamedTuple):
    number: int
    author: str
    is_open: bool


class ThreadDraft(NamedTuple):
    """A thread to start on these consecutive lines."""

    body: str
    file: FileDiff
    lines: list[DiffLine]


class Forge(Protocol):
    comment_limit: int
    threads_per_request: int

    def login(self) -> str: ...
    def check_write_access(self) -> None: ...
    def details(self, *, settled: bool = False) -> Details: ...
    def latest(self, most: int) -> list[ListedRequest]: ...
    def marker_authors(self) -> set[str]: ...
    def discussions(self) -> list[Discussion]: ...
    def may_write(self, account: Account) -> bool: ...
    def reply(self, discussion: Discussion, body: str) -> None: ...
    def add_comment(self, body: str) -> None: ...
    def edit_comment(self, comment: Comment, body: str) -> None: ...
    def add_threads(self, drafts: Sequence[ThreadDraft], details: Details) -> None: ...
    def edit_thread(self, thread: Comment, body: str) -> None: ...
    def resolve(self, thread: Comment) -> None: ...
    def set_description(self, text: str) -> None: ...
    def thread_url(self, thread: Comment, details: Details) -> str: ...
    def suggestion_fence(self, lines: int) -> str: ...
