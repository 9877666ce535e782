"""What a fake forge stores, in the same terms for GitLab and GitHub. Accounts are named by login."""

import secrets
import string
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from .forge_repository import Version


def random_token(prefix, length):
    return prefix + "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(length))


def timestamp(tick=0):
    return (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=tick)).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass
class Grant:
    """Whose a token is and what it may do."""

    login: str
    kind: str
    write: bool
    scopes: tuple = ()
    role: str = "developer"
    reads_jobs: bool = True


@dataclass
class Comment:
    id: int
    author: str
    body: str
    created_at: str
    updated_at: str
    review_id: int | None = None


@dataclass
class Thread:
    """`id` is what the API resolves a thread by. Lines are as posted; an unchanged line has both numbers."""

    id: str
    root: Comment
    version: Version
    path: str | None = None
    old_path: str | None = None
    old_line: int | None = None
    new_line: int | None = None
    start_line: int | None = None
    start_side: str | None = None
    resolved_by: str | None = None
    resolved_at: str | None = None
    replies: list = field(default_factory=list)

    @property
    def author(self):
        return self.root.author

    @property
    def body(self):
        return self.root.body

    @property
    def resolved(self):
        return self.resolved_by is not None

    @property
    def comments(self):
        return [self.root, *self.replies]


@dataclass
class Review:
    id: int
    author: str
    body: str
    state: str
    commit: str
    threads: list
