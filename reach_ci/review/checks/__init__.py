"""The checks that need no model. Each is a module with `check(subject: CheckedChange) -> Iterable[Hit]`."""

from typing import NamedTuple

from reach_ci.calls.context import Context
from reach_ci.core.records import Severity
from reach_ci.review.step_outputs import Change, ChangedFile
from reach_ci.review.versions import VersionReader

# By the rule that the check reports, or the family of rules, as in `secret/token`.
CHECKS = {
    "secret": "reach_ci.review.checks.secrets",
    "secret/history": "reach_ci.review.checks.past_secrets",
    "conflict-marker": "reach_ci.review.checks.conflicts",
    "syntax/json": "reach_ci.review.checks.data_files",
    "syntax": "reach_ci.review.checks.broken_code",
    "python": "reach_ci.review.checks.python_errors",
    "debugger": "reach_ci.review.checks.debuggers",
    "focused-test": "reach_ci.review.checks.focused_tests",
    "bidi": "reach_ci.review.checks.bidi",
    "large-binary": "reach_ci.review.checks.binaries",
    "mistake": "reach_ci.review.checks.mistakes.search",
    "duplicate-key": "reach_ci.review.checks.duplicate_keys",
    "line-ends": "reach_ci.review.checks.line_ends",
    "go-mod": "reach_ci.review.checks.go_modules",
    "dockerfile": "reach_ci.review.checks.dockerfiles",
    "migration": "reach_ci.review.checks.migrations",
    "workflow": "reach_ci.review.checks.workflows",
    "team": "reach_ci.review.checks.team_rules",
    "linter": "reach_ci.review.checks.linters",
}


class CheckedChange(NamedTuple):
    """`files` are those of the change that are not skipped."""

    files: list[ChangedFile]
    versions: VersionReader
    change: Change
    context: Context


class Hit(NamedTuple):
    """`line` counts in the old file if `removed`. `salt` tells apart hits whose masked lines look the same.

    `is_compared` if the check saw that the old file was sound. It then counts on a line that is only indented anew.
    """

    rule: str
    severity: Severity
    path: str
    line: int | None
    title: str
    body: str
    removed: bool = False
    salt: str = ""
    is_compared: bool = False
