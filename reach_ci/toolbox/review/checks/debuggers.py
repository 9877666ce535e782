"""Debugger calls that were left in."""

import re
from collections.abc import Iterator

from reach_ci.forges.diff import FileDiff
from reach_ci.forges.file_types import language_of
from reach_ci.toolbox.review.checks import Hit, Subject
from reach_ci.toolbox.review.checks.lines import added_statements
from reach_ci.toolbox.review.paths import is_sample

# Whole statements only, so that comments and strings that mention a debugger stay quiet.
_PATTERNS = {
    "python": r"(?:import \w+; *|(?:if|else)\b[^#'\"]*: *)?"
    r"(?:breakpoint\(\)|(?:i?pdb|pudb|pytest|__import__\(.i?pdb.\))\.set_trace\(\))",
    "javascript": r"(?:[^/'\"`*]*[;{)] *)?debugger *(?:;|}|//|$)",
    "ruby": r"(?:require .\w+.; *)?(?:binding\.(?:pry|irb|break)|byebug|debugger)(?: +if | *#| *$)",
    "go": r"runtime\.Breakpoint\(\)",
    "rust": r"dbg!\(",
    "php": r"(?:xdebug_break|dd)\(",
    "csharp": r"(?:System\.Diagnostics\.)?Debugger\.(?:Break|Launch)\(\)",
    "elixir": r"(?:require IEx; *)?IEx\.pry\b",
}
_BODY = "This halts the program or prints its internals when it runs. Remove it."
_PYTHON_TEXT = r"""(?s)#[^\n]*|\"\"\".*?(?:\"\"\"|\Z)|'''.*?(?:'''|\Z)|"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'"""


def check(subject: Subject) -> Iterator[Hit]:
    code: dict[str, list[str] | None] = {}
    for file, line in added_statements(subject, _PATTERNS):
        if file.path not in code:
            code[file.path] = _without_strings(file, subject) if language_of(file.path) == "python" else None
        bare = code[file.path]
        if bare is None or bare[line.new - 1].strip():
            severity = "minor" if is_sample(file.path) or language_of(file.path) == "rust" else "major"
            yield Hit("debugger", severity, file.path, line.new, "Debugger call left in", _BODY)  # type: ignore[arg-type]


def _without_strings(file: FileDiff, subject: Subject) -> list[str] | None:
    """Docstrings and tests of debuggers hold whole statements as text."""
    for versions in subject.versions.read([file]):
        return re.sub(_PYTHON_TEXT, lambda match: "\n" * match[0].count("\n"), versions.after).split("\n")
    return None
