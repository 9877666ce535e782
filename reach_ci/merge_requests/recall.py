"""The builtin `review.recall`: what earlier runs said on this merge request, and what people made of it."""

from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from reach_ci.calls.context import Context
from reach_ci.core.errors import ToolError

T = TypeVar("T")


class OpenThread(Struct, frozen=True):
    """`title` and `anchor` are hashes of the finding's title and of its line."""

    fingerprint: str
    rule: str
    path: str
    title: str
    anchor: str


class Recall(Struct, frozen=True, kw_only=True):
    """`posts` is false where nothing will be kept. `resolved` has the threads that anyone resolved, and
    `dismissed` those that a reviewer did.
    """

    posts: bool = False
    afresh: bool = False
    memory: dict[str, Any] = {}
    threads: list[OpenThread] = []
    resolved: list[str] = []
    dismissed: list[str] = []

    def answer(self, name: str, kind: type[T], asked: Mapping[str, Any]) -> T | None:
        """What the memory holds under `name`, if it was the answer to the same question."""
        if self.afresh or any(self.memory.get(key) != value for key, value in asked.items()):
            return None
        try:
            return msgspec.convert(self.memory.get(name), kind)
        except msgspec.ValidationError:
            return None


def recall(context: Context, *, afresh: bool = False) -> Recall:
    mr_session = context.mr_session
    if not (mr_session and mr_session.token and mr_session.uses):
        return Recall()
    try:
        memory: dict[str, Any] = mr_session.memory()
        threads = (
            [each for each in mr_session.earlier().threads if not each.state.fixed]
            if "comment" in mr_session.uses
            else []
        )
        resolved = [each for each in threads if each.comment.resolved_by is not None]
        # An author may silence a thread on their own change, but not open the gate.
        dismissed = [each for each in resolved if each.comment.resolved_by != mr_session.details().author]
    except ToolError:
        # The session keeps this failure, and raises it before the model is paid and at delivery. The checks still run.
        return Recall()
    return Recall(
        posts=True,
        afresh=afresh,
        memory=memory,
        threads=[
            OpenThread(state.fingerprint, state.rule, state.path, *state.anchor.partition(":")[::2])
            for _, state in threads
        ],
        resolved=[each.state.fingerprint for each in resolved],
        dismissed=[each.state.fingerprint for each in dismissed],
    )
