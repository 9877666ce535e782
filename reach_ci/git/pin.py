"""Which of a project's files are read from a commit instead of the checkout."""

from typing import NamedTuple


class Pin(NamedTuple):
    """`paths` (all of them if None) are read at `commit`, or not at all if that is None. `why` tells the user."""

    commit: str | None
    paths: frozenset[str] | None
    why: str


def target_branch_pin(tip: str | None) -> Pin:
    return Pin(tip, None, "in a merge request's pipeline, settings come from the target branch")
