"""Where a function that the change removes, or whose signature it alters, is still used."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from reach_ci.agent.tools.secret_files import is_secret_file
from reach_ci.calls.context import Context
from reach_ci.core.markup import one_line
from reach_ci.core.text import clip
from reach_ci.git.diff import FileDiff
from reach_ci.git.file_types import language_of, suffixes_like
from reach_ci.git.path_kinds import is_test, matcher, not_written_by_hand
from reach_ci.review.placement import squeezed
from reach_ci.review.signatures import altered_definitions, defined_name, is_comment, is_import
from reach_ci.review.step_outputs import Change

_MOST_NAMES = 100
_USES_SHOWN = 5
_LONGEST_LINE = 3000
_NOT_CODE = ("", "prose", "json", "yaml", "toml")


class _Use(NamedTuple):
    path: str
    number: int
    line: str


def remaining_uses(files: Sequence[FileDiff], change: Change, context: Context) -> dict[str, list[str]]:
    """By path, a note on each such function. A diff file has no commit to search."""
    repository = context.project.repository
    if repository is None or change.origin == "diff":
        return {}
    altered, names = _first_altered(files)
    if not names:
        return {}
    options = ("grep", "--no-color", "--no-textconv", "--no-column", "--text", "-z", "-n", "-w", "-E")
    suffixes = sorted({suffix for path in altered for suffix in suffixes_like(path)})
    where = (change.head or "--untracked", "--", *(f"*.{suffix}" for suffix in suffixes))
    # One pattern: git would go through the text once for each of several.
    found = repository.attempt("--no-literal-pathspecs", *options, f"-e{'|'.join(names)}", *where)
    uses, homes = _search(found.output, names, change, matcher(context.settings.review.ignore))
    notes = defaultdict(list)
    for path, what_of in altered.items():
        for name, what in what_of.items():
            if rows := _of_this_file(path, uses[name], homes[name]):
                rows.sort(key=lambda use: is_test(use.path))
                shown = [
                    f"{one_line(use.path)}:{use.number}: {clip(squeezed(context.redactor.text(use.line)), 140)}"
                    for use in rows[:_USES_SHOWN]
                ]
                more = [f"and {len(rows) - _USES_SHOWN} more"] * (len(rows) > _USES_SHOWN)
                notes[path].append(
                    "\n  ".join([f"`{name}` in {one_line(path)} {what}, and is still used at:", *shown, *more])
                )
    return notes


def _first_altered(files: Sequence[FileDiff]) -> tuple[dict[str, dict[str, str]], list[str]]:
    """By path and name, what happened to it; and as many of the names as are looked for."""
    altered = {}
    names: dict[str, str] = {}
    for file in files:
        if _is_code(file.path) and not is_test(file.path) and (found := altered_definitions(file)):
            altered[file.path] = found
            names |= found
            if len(names) >= _MOST_NAMES:
                break
    return altered, list(names)[:_MOST_NAMES]


def _is_code(path: str) -> bool:
    return language_of(path) not in _NOT_CODE and not not_written_by_hand(path)


def _of_this_file(path: str, uses: list[_Use], homes: set[str]) -> list[_Use]:
    """Where other files define the name too, a use is this file's only if it stands there or names the file."""
    if homes <= {path}:
        return list(uses)
    stem = Path(path).stem
    named = rf"\b{re.escape(stem)}\b"
    return [use for use in uses if use.path == path or (stem in use.line and re.search(named, use.line))]


def _search(
    output: bytes, names: list[str], change: Change, is_ignored: Callable[[str], bool]
) -> tuple[dict[str, list[_Use]], dict[str, set[str]]]:
    """By name: the calls and imports that the change does not itself write, and the files that define it."""
    files = {file.path: file.diff for file in change.files}
    pattern = re.compile(rf"(@?)\b({'|'.join(names)})\b(\(?)")
    uses, homes = defaultdict(list), defaultdict(set)
    rows = re.finditer(rb"([^\0]*+)\0(\d+)\0([^\n]*+)\n", output)
    for raw_path, matches in groupby(rows, lambda row: row[1]):
        path = os.fsdecode(raw_path).removeprefix(f"{change.head}:")
        if not _is_code(path) or is_ignored(path) or is_secret_file(path):
            continue
        written = set(files[path].added_numbers()) if path in files else set()
        calls_are_bare = language_of(path) in ("ruby", "elixir")
        for row in (row for row in matches if len(row[3]) <= _LONGEST_LINE):
            use = _Use(path, int(row[2]), row[3].decode(errors="replace"))
            if defined := defined_name(use.line):
                homes[defined].add(path)
            if use.number not in written and not is_comment(use.line):
                needs_no_call = calls_are_bare or is_import(use.line)
                used = {name for at, name, bracket in pattern.findall(use.line) if at or bracket or needs_no_call}
                for name in used - {defined}:
                    uses[name].append(use)
    return uses, homes
