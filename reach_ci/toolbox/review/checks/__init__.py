"""The checks that need no model. Each is a module with `check(subject: Subject) -> Iterable[Hit]`."""

from typing import NamedTuple

from reach_ci.core.records import Severity
from reach_ci.toolbox.review.records import Change, ChangedFile
from reach_ci.toolbox.review.versions import VersionReader
from reach_ci.tools.context import Context

# By the rule that the check reports, or the family of rules, as in `secret/token`.
CHECKS = {
    "secret": "reach_ci.toolbox.review.checks.secrets",
    "secret/history": "reach_ci.toolbox.review.checks.past_secrets",
    "conflict-marker": "reach_ci.toolbox.review.checks.conflicts",
    "syntax": "reach_ci.toolbox.review.checks.data_files",
    "python": "reach_ci.toolbox.review.checks.python",
    "debugger": "reach_ci.toolbox.review.checks.debuggers",
    "focused-test": "reach_ci.toolbox.review.checks.focused_tests",
    "bidi": "reach_ci.toolbox.review.checks.bidi",
    "large-binary": "reach_ci.toolbox.review.checks.binaries",
}


class Subject(NamedTuple):
    """`files` are those of the change that are not skipped."""

    files: list[ChangedFile]
    versions: VersionReader
    change: Change
    context: Context


class Hit(NamedTuple):
    """`line` counts in the old file if `removed`. `salt` tells apart hits whose masked lines look the same."""

    rule: str
    severity: Severity
    path: str
    line: int | None
    title: str
    body: str
    removed: bool = False
    salt: str = ""
