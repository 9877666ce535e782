"""What people and bots have said on a merge request, in the same terms for every forge."""

from collections.abc import Iterable
from typing import NamedTuple


class Account(NamedTuple):
    """`is_bot` is what the forge says; many bots have a plain account."""

    login: str = ""
    id: int = 0
    is_bot: bool = False


class Comment(NamedTuple):
    """`resolved_by` is None while its thread is open. It `is_ours` if our account wrote it, with a marker."""

    id: int
    body: str
    thread_id: str = ""
    resolved_by: str | None = None
    author: Account = Account()
    is_ours: bool = False


class Discussion(NamedTuple):
    """A thread, oldest first; or, as the one that `is_page`, all the comments that are in no thread.

    On Gitea, a `line` of the old file is negative. A thread that a push resolved has `lapsed`.
    """

    comments: list[Comment]
    path: str = ""
    line: int = 0
    is_page: bool = False
    lapsed: bool = False


def page_of(comments: Iterable[Comment]) -> list[Discussion]:
    """The page, if anything is on it."""
    in_order = sorted(comments, key=lambda comment: comment.id)
    return [Discussion(in_order, is_page=True)] if in_order else []


def ours(discussions: Iterable[Discussion]) -> list[Comment]:
    """A lapsed thread is nobody's verdict, and shows old code: a finding that stands gets a new one."""
    return [comment for each in discussions if not each.lapsed for comment in each.comments if comment.is_ours]
