"""Where names are defined and where they are used."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from reach_ci.core.markup import one_line
from reach_ci.core.text import clip
from reach_ci.git.file_types import language_of
from reach_ci.git.path_kinds import is_test, not_written_by_hand
from reach_ci.git.search import LineMatch
from reach_ci.review.code_base import CodeBase
from reach_ci.review.machine_made import legible_line
from reach_ci.review.outline import CodeDefinition
from reach_ci.review.signatures import is_comment, may_define

_LONGEST_LINE = 3000
_MATCH_LENGTH = 140
_COMMENT_LINES = 4
_SHORTEST_STRETCH = 4
_NOT_CODE = ("", "prose", "json", "yaml", "toml")


class Mentions(NamedTuple):
    """Both have, by name, the lines that hold it."""

    defining: dict[str, list[LineMatch]]
    using: dict[str, list[LineMatch]]
    is_cut: bool


def is_code(path: str) -> bool:
    return language_of(path) not in _NOT_CODE and not not_written_by_hand(path)


def mentions_of(names: Collection[str], code: CodeBase, globs: Sequence[str] = ()) -> Mentions:
    # One pattern: git would go through the text once for each of several.
    found = code.search(rf"\b({'|'.join(names)})\b", globs)
    mentions, wanted = Mentions(defaultdict(list), defaultdict(list), found.is_cut), set(names)
    for line in (line for line in found.lines if len(line.text) <= _LONGEST_LINE):
        for name in wanted.intersection(re.findall(r"\w+", line.text)):
            (mentions.defining if may_define(line.path, line.text, name) else mentions.using)[name].append(line)
    return mentions


def nearest_first(lines: Iterable[LineMatch], homes: Collection[str]) -> list[LineMatch]:
    """Code before tests and prose; then the files `homes`, their own packages, and the packages around those."""
    lines, folders = list(lines), {posixpath.dirname(home) for home in homes}
    above = {folder[: part.end()] for folder in folders for part in re.finditer("[^/]+", folder)}

    def distance(path: str) -> tuple[bool, bool, bool, bool, int]:
        folder = posixpath.dirname(path)
        shared = sum(folder[: part.end()] in above for part in re.finditer("[^/]+", folder))
        return not is_code(path), is_test(path) and path not in homes, path not in homes, folder not in folders, -shared

    distances = {path: distance(path) for path in {line.path for line in lines}}
    return sorted(lines, key=lambda line: distances[line.path])


def definition_at(line: LineMatch, name: str, code: CodeBase) -> CodeDefinition | None:
    """What the outline lacks, such as a constant or a field, reaches as far as its indentation."""
    if not (masked := code.masked(line)) or name not in masked.text:
        return None
    for each in code.outline(line.path).named(name):
        if masked.number in each.numbers:
            return each
    lines, end = code.lines(line.path), masked.number
    deeper = re.compile(re.escape(masked.text[: -len(masked.text.lstrip())]) + r"(?:\s|[])}])")
    while end < len(lines) and deeper.match(lines[end]):
        end += 1
    return CodeDefinition(name, masked.number, end, is_function=False)


def function_around(line: LineMatch, code: CodeBase) -> str:
    """Its name, if there is one. Lines that read alike are told apart by it."""
    function = code.outline(line.path).function_at(line.number) if is_code(line.path) else None
    return one_line(function.name) if function else ""


def numbered(lines: Sequence[str], numbers: range, room: int, in_diff: Container[int] = ()) -> tuple[list[str], int]:
    """As many of these lines as fit, and the number of the last. A stretch that is `in_diff` is not said again."""
    rows: list[str] = []
    last = numbers.start - 1
    for end, row in _rows(lines, range(numbers.start, min(numbers.stop, len(lines) + 1)), in_diff):
        if (room := room - len(row) - 1) < 0 and rows:
            break
        rows.append(row)
        last = end
    return rows, last


def _rows(lines: Sequence[str], numbers: range, in_diff: Container[int]) -> Iterator[tuple[int, str]]:
    for is_in_diff, group in groupby(numbers, in_diff.__contains__):
        if len(run := list(group)) >= _SHORTEST_STRETCH and is_in_diff:
            yield run[-1], f"[Lines {run[0]}-{run[-1]} are in the diff.]"
        else:
            yield from ((number, f"{number} {legible_line(lines[number - 1])}") for number in run)


def definition_text(
    path: str, definition: CodeDefinition, code: CodeBase, room: int, in_diff: Container[int] = ()
) -> str:
    """With the end of the comment above it, which is where its contract stands."""
    lines, start = code.lines(path), definition.start
    while start > max(1, definition.start - _COMMENT_LINES) and is_comment(lines[start - 2]):
        start -= 1
    rows, last = numbered(lines, range(start, definition.end + 1), room, in_diff)
    cut = [f"[Cut: it goes on to line {definition.end}.]"] * (last < min(definition.end, len(lines)))
    return "\n".join([f"{one_line(path)}:", *rows, *cut])


def match_text(line: LineMatch) -> str:
    """`line` is masked."""
    return f"{one_line(line.path)}:{line.number}: {clip(' '.join(line.text.split()), _MATCH_LENGTH)}"
