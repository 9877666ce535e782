"""Run ruff's correctness rules on texts."""

import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ToolError
from reach_ci.core.process import run_process
from reach_ci.git.file_types import base_name

_NEWEST_PYTHON = "py315"


class _Location(Struct):
    row: int


class Diagnostic(Struct):
    code: str
    message: str
    filename: str
    location: _Location


class Source(NamedTuple):
    path: str
    text: str


def diagnose(sources: Sequence[Source], rules: str, deadline: Deadline) -> list[list[Diagnostic] | None]:
    """For each source, what ruff says; None if it chokes on it, as on very deep nesting."""
    try:
        return [*_run(sources, rules, deadline)] if sources else []
    except ToolError:
        _run([Source("empty.py", "")], rules, deadline)  # If this fails too, no file is to blame.
    if len(sources) == 1:
        return [None]
    middle = len(sources) // 2
    return diagnose(sources[:middle], rules, deadline) + diagnose(sources[middle:], rules, deadline)


def _run(sources: Sequence[Source], rules: str, deadline: Deadline) -> list[list[Diagnostic]]:
    """Copies in a folder of our own keep the change's ruff settings and ignore files out of it."""
    from ruff import find_ruff_bin

    with tempfile.TemporaryDirectory() as scratch:
        for index, (path, text) in enumerate(sources):
            # Rules differ for stubs and for a package's __init__.
            name = f"{index}/__init__" if base_name(path).startswith("__init__.") else str(index)
            copy = Path(scratch, f"{name}.pyi" if path.endswith(".pyi") else f"{name}.py")
            if "/" in name:
                copy.parent.mkdir()
            copy.write_bytes(text.encode())
        options = ["--isolated", "--no-cache", "--no-respect-gitignore", "--exit-zero", "--output-format=json"]
        options += [f"--target-version={_NEWEST_PYTHON}", f"--select={rules}"]
        finished = run_process([find_ruff_bin(), "check", *options, "."], deadline, env={}, cwd=scratch)
    if finished.code:
        raise ToolError(f"Python files were not checked: ruff {finished.last_words}; reinstall reach-ci")
    by_index: defaultdict[int, list[Diagnostic]] = defaultdict(list)
    for diagnostic in msgspec.json.decode(finished.output, type=list[Diagnostic]):
        *_, folder, name = diagnostic.filename.split("/")
        by_index[int(folder if name.startswith("__init__") else name.partition(".")[0])].append(diagnostic)
    return [by_index[index] for index in range(len(sources))]
