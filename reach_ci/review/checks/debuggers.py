"""Debugger calls that were left in."""

from collections.abc import Iterator

from reach_ci.core.records import Severity
from reach_ci.git.file_types import base_name, language_of
from reach_ci.git.path_kinds import is_sample
from reach_ci.review.checks import CheckedChange, Hit
from reach_ci.review.checks.changed_lines import added_statements

# Whole statements only, so that comments and strings that mention a debugger stay quiet.
_PATTERNS = {
    "python": r"(?:[^#'\"]*[;:] *)?(?:breakpoint\(\)|(?:i?pdb|pudb|pytest|__import__\(.i?pdb.\))\.set_trace\()",
    "javascript": r"(?:[^/'\"`*]*[;{)] *)?debugger *(?:;|}|//|$)",
    "ruby": r"(?:require .\w+.; *)?(?:binding\.(?:pry|irb|break)|byebug|debugger)(?: +if | *#| *$)",
    "go": r"runtime\.Breakpoint\(\)",
    "rust": r"(?:[^/\"]*[=(] *)?dbg!\(",
    "php": r"(?:xdebug_break|dd)\(",
    "csharp": r"(?:System\.Diagnostics\.)?Debugger\.(?:Break|Launch)\(\)",
    "elixir": r"(?:require IEx; *)?IEx\.pry\b",
}
_BODY = "This halts the program or prints its internals when it runs. Remove it."


def check(subject: CheckedChange) -> Iterator[Hit]:
    for file, line in added_statements(subject, _PATTERNS):
        # Rust's macro only prints, and a debugging aid calls a debugger on purpose.
        is_mild = is_sample(file.path) or language_of(file.path) == "rust" or "debug" in base_name(file.path)
        severity: Severity = "minor" if is_mild else "major"
        yield Hit("debugger", severity, file.path, line.new, "Debugger call left in", _BODY)
