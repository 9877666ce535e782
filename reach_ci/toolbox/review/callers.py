"""Where a function that the change removes, or whose signature it alters, is still used."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from reach_ci.core.markup import one_line
from reach_ci.core.text import clip
from reach_ci.forges.diff import FileDiff, Hunk
from reach_ci.forges.file_types import language_of, suffixes_like
from reach_ci.toolbox.kit.secret_files import is_secret_file
from reach_ci.toolbox.review.paths import is_test, matcher, not_written_by_hand
from reach_ci.toolbox.review.placement import squeezed
from reach_ci.toolbox.review.records import Change
from reach_ci.tools.context import Context

_MOST_NAMES = 100
_USES_SHOWN = 5
_LINE_LENGTH = 300
_SIGNATURE_LINES = 40
_COMMENT = ("#", "//", "*", "/*")
_NOT_CODE = ("", "prose", "json", "yaml", "toml")
_IS_CLASS = re.compile(r"\s*(?:export\s+)?class\s")
_IMPORT = r"\s*(?:from\s+\S+\s+)?(?:import\s|use\s|export\s*\{)"
_DEFINITION = re.compile(
    r"^\s*(?:[a-z()]+ ){0,3}(?:class|defp?|function\*?|fn|fun|func(?: \([^)]*\))?|sub)"
    r" +(?:self\.)?(\w+)\s*(?:[(<\[{:]|$)"
    r"|^\s*(?:export\s+)?(?:const|let)\s+(\w+)[^=(]{0,80}=\s*(?:async\s*)?(?:function\b|\((?:[^()]*\).{0,80}=>|$))"
    r"|^\s*(?:(?:public|private|protected|internal|static)\s+)[\w<>\[\],.?*&: ]{0,120}?\b(\w+)\("
    r"|^(?!return\b|else\b)[A-Za-z_][\w:<>]*[ *&]+(?:\w+[ *&:]+){0,4}(\w+)\([^;]*$"
)


class _Use(NamedTuple):
    path: str
    number: int
    line: str


def _defined(line: str) -> str:
    if line.lstrip().startswith(_COMMENT) or not (match := _DEFINITION.search(line[:_LINE_LENGTH])):
        return ""
    return match[match.lastindex or 0]


def _parameters(definition: str) -> str:
    return re.sub(r"\s|,(?=\s*$)", "", definition.partition("(")[2].rpartition(")")[0])


def _signatures(hunk: Hunk, other_side: str) -> Iterator[tuple[str, str]]:
    lines = [row[1:] for row in hunk.rows if row[0] != other_side]
    # A long signature may start above the hunk, where only git's heading shows it.
    opening = "".join(lines[:_SIGNATURE_LINES])
    if hunk.heading.rstrip().endswith(("(", ",")) and ")" in opening and "(" not in opening.partition(")")[0]:
        lines.insert(0, hunk.heading)
    for at, line in enumerate(lines):
        if name := _defined(line):
            end, depth = at + 1, line.count("(") - line.count(")")
            while depth > 0 and end < min(len(lines), at + _SIGNATURE_LINES):
                end, depth = end + 1, depth + lines[end].count("(") - lines[end].count(")")
            yield name, "" if _IS_CLASS.match(line) else _parameters("".join(lines[at:end]))


def _altered(file: FileDiff) -> dict[str, str]:
    """By name: what the change did to a definition in this file."""
    hunks = [hunk for hunk in file.hunks if file.status != "added"]
    before = {pair for hunk in hunks for pair in _signatures(hunk, "+")}
    after = {pair for hunk in hunks for pair in _signatures(hunk, "-")}
    kept = {name for name, _ in after}
    imports = " ".join(line.text for line in file.lines() if line.sign == "+" and re.match(_IMPORT, line.text))
    gone = {name for name, _ in before - after} - set(re.findall(r"\w+", imports))
    names = sorted(name for name in gone if len(name) > 2 and not name.startswith("__"))
    return {name: "has a new signature" if name in kept else "is no longer defined here" for name in names}


def remaining_uses(files: Sequence[FileDiff], change: Change, context: Context) -> dict[str, list[str]]:
    """By path, a note on each such function. A diff file has no commit to search."""
    repository = context.project.repository
    if repository is None or change.origin == "diff":
        return {}
    altered = {file.path: _altered(file) for file in files if _is_code(file.path) and not is_test(file.path)}
    if not (names := list(dict.fromkeys(name for found in altered.values() for name in found))[:_MOST_NAMES]):
        return {}
    options = ("grep", "--no-color", "--no-textconv", "--no-column", "--text", "-z", "-n", "-w", "-F")
    suffixes = sorted({suffix for path in altered if altered[path] for suffix in suffixes_like(path)})
    found = repository.attempt(
        "--no-literal-pathspecs",
        *options,
        *(f"-e{name}" for name in names),
        change.head or "--untracked",
        "--",
        *(f"*.{suffix}" for suffix in suffixes),
    )
    uses, homes = _search(found.output, names, change, matcher(context.settings.review.ignore))
    notes = defaultdict(list)
    for path, what_of in altered.items():
        for name, what in what_of.items():
            if rows := [use for use in uses[name] if _is_of(path, use, homes[name] - {path})]:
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


def _is_code(path: str) -> bool:
    return language_of(path) not in _NOT_CODE and not not_written_by_hand(path)


def _is_of(path: str, use: _Use, namesakes: set[str]) -> bool:
    """Where other files define the name too, a use is this file's only if it stands there or names the file."""
    return not namesakes or use.path == path or bool(re.search(rf"\b{re.escape(Path(path).stem)}\b", use.line))


def _search(
    output: bytes, names: list[str], change: Change, is_ignored: Callable[[str], bool]
) -> tuple[dict[str, list[_Use]], dict[str, set[str]]]:
    """By name: the calls and imports that the change does not itself write, and the files that define it."""
    written = {(file.path, line.new) for file in change.files for line in file.diff.lines() if line.sign == "+"}
    pattern = re.compile(rf"(@?)\b({'|'.join(names)})\b(\(?)")
    uses, homes = defaultdict(list), defaultdict(set)
    for raw_path, number, raw_line in re.findall(rb"([^\0]*)\0(\d+)\0([^\n]*)\n", output):
        use = _Use(
            os.fsdecode(raw_path).removeprefix(f"{change.head}:"), int(number), raw_line.decode(errors="replace")
        )
        if (
            len(use.line) > 10 * _LINE_LENGTH
            or not _is_code(use.path)
            or is_ignored(use.path)
            or is_secret_file(use.path)
        ):
            continue
        if defined := _defined(use.line):
            homes[defined].add(use.path)
        if (use.path, use.number) not in written and not use.line.lstrip().startswith(_COMMENT):
            needs_no_call = re.match(_IMPORT, use.line) or language_of(use.path) in ("ruby", "elixir")
            for name in {name for at, name, bracket in pattern.findall(use.line) if at or bracket or needs_no_call} - {
                defined
            }:
                uses[name].append(use)
    return uses, homes
