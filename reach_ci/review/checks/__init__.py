"""The checks that need no model. Each is a module with `check(subject: CheckedChange) -> Iterable[Hit]`."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct

from reach_ci.calls.context import Context
from reach_ci.core.records import Severity
from reach_ci.git.file_types import base_name, language_of
from reach_ci.review.checks.languages import is_action, is_dockerfile, is_migration, is_workflow
from reach_ci.review.step_outputs import Change, ChangedFile
from reach_ci.review.versions import VersionReader


class CheckRow(Struct, frozen=True):
    """The check gets only the files whose path it `is_for`. With none, its module is not even imported."""

    module: str
    is_for: Callable[[str], bool] | None = None


# By the rule that the check reports, or the family of rules, as in `secret/token`.
CHECKS = {
    "secret": CheckRow("secrets"),
    "secret/history": CheckRow("past_secrets"),
    "conflict-marker": CheckRow("conflicts"),
    "syntax/json": CheckRow("data_files"),
    "syntax": CheckRow("broken_code"),
    "python": CheckRow("python_errors", lambda path: language_of(path) == "python"),
    "debugger": CheckRow("debuggers"),
    "focused-test": CheckRow("focused_tests"),
    "bidi": CheckRow("bidi"),
    "large-binary": CheckRow("binaries"),
    "mistake": CheckRow("mistakes.search"),
    "duplicate-key": CheckRow("duplicate_keys", lambda path: language_of(path) in ("yaml", "json")),
    "line-ends": CheckRow("line_ends"),
    "go-mod": CheckRow("go_modules", lambda path: base_name(path) == "go.mod"),
    "dockerfile": CheckRow("dockerfiles", is_dockerfile),
    "migration": CheckRow("migrations", is_migration),
    "workflow": CheckRow("workflows", lambda path: is_workflow(path) or is_action(path)),
    "team": CheckRow("team_rules"),
    "linter": CheckRow("linters"),
}


class CheckedChange(NamedTuple):
    """`files` are those of the change that are not skipped, and that the check is for."""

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
