"""Widen a change's hunks to the functions that they touch, within a budget, and mark what is left out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from msgspec import structs

from reach_ci.git.diff import DiffLine, FileDiff, Hunk
from reach_ci.git.file_types import language_of
from reach_ci.git.path_kinds import is_test
from reach_ci.review.code_base import CodeBase
from reach_ci.review.outline import CodeDefinition
from reach_ci.review.signatures import is_import

_AROUND = 3
_AROUND_IN_LONG_FUNCTIONS = 8
_SIGNATURE_LINES = 4
_LONGEST_TEST = 30
_SMALLEST_GAP = 3
_NUMBER_WIDTH = 5


class _Wish(NamedTuple):
    """Unchanged lines that it would help to show. The wishes that sort first are granted first."""

    rank: tuple[bool, bool]
    cost: int
    path: str
    numbers: set[int]


def widened(unread: Sequence[FileDiff], files: Sequence[FileDiff], code: CodeBase, room: int) -> list[FileDiff]:
    """`unread` are the parts of `files` to show. Their functions may add `room` characters, the cheapest first."""
    whole = {file.path: file for file in files}
    partial = [file for file in unread if _has_more(file, whole[file.path])]
    code.load(file.path for file in partial)
    shown: dict[str, set[int]] = {}
    wishes: list[_Wish] = []
    for file in partial:
        if lines := code.lines_if_any(file.path):
            shown[file.path], functions = _needed(file, lines, code)
            wishes += _wishes(file.path, functions, shown[file.path], lines)
    for wish in sorted(wishes, key=lambda wish: wish[:3]):
        if (cost := _cost(wish.numbers - shown[wish.path], code.lines(wish.path))) <= room:
            shown[wish.path] |= wish.numbers
            room -= cost
    return [_cut_to(whole[file.path], shown[file.path], code) if file.path in shown else file for file in unread]


def _has_more(part: FileDiff, file: FileDiff) -> bool:
    is_all_there = file.status == "deleted" or (file.status == "added" and part.hunks == file.hunks)
    return not is_all_there and file.kind == "text" and language_of(file.path) not in ("prose", "json", "toml")


def _needed(file: FileDiff, lines: list[str], code: CodeBase) -> tuple[set[int], dict[CodeDefinition, set[int]]]:
    """The lines that are shown whatever the budget; and by function, its changed lines."""
    outline = code.outline(file.path)
    needed: set[int] = set()
    functions: dict[CodeDefinition, set[int]] = defaultdict(set)
    for line in (line for line in file.lines() if line.sign != " "):
        function = outline.function_at(line.new - (line.sign == "-"))
        if function and line.sign == "-" and not _was_inside(line, function, lines):
            function = None
        reach = 1 if is_import(line.text) else _AROUND
        around = range(line.new - reach, line.new + reach + (line.sign == "+"))
        if function:
            around = range(max(around.start, function.start), min(around.stop, function.end + 1))
            functions[function].add(line.new)
        needed.update(around, [line.new])
    return needed, functions


def _was_inside(removed: DiffLine, function: CodeDefinition, lines: list[str]) -> bool:
    """Code that was removed just after a function's last line may have been its end, or its neighbour."""
    first = lines[function.start - 1]
    is_deeper = len(removed.text) - len(removed.text.lstrip()) > len(first) - len(first.lstrip())
    return removed.new <= function.end or is_deeper


def _wishes(
    path: str, functions: dict[CodeDefinition, set[int]], needed: set[int], lines: list[str]
) -> Iterator[_Wish]:
    for function, changed in functions.items():
        everything, reach = set(function.numbers), _AROUND_IN_LONG_FUNCTIONS
        near = {number for line in changed for number in range(line - reach, line + reach + 1)}
        near = everything & near.union(function.numbers[:_SIGNATURE_LINES])
        yield _Wish((is_test(path), False), _cost(near - needed, lines), path, near)
        if not is_test(path) or len(everything) <= _LONGEST_TEST:
            yield _Wish((is_test(path), True), _cost(everything - needed, lines), path, everything)


def _cost(numbers: set[int], lines: list[str]) -> int:
    return sum(len(lines[number - 1]) + _NUMBER_WIDTH for number in numbers if number <= len(lines))


def _cut_to(file: FileDiff, shown: set[int], code: CodeBase) -> FileDiff:
    lines, outline = code.lines(file.path), code.outline(file.path)
    changed: dict[int, list[str]] = defaultdict(list)
    for line in (line for line in file.lines() if line.sign != " "):
        changed[line.new].append(line.sign + line.text)
    numbers = sorted(number for number in shown if number in changed or 0 < number <= len(lines))
    runs: list[range] = []
    for _, group in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [number for _, number in group]
        start = runs.pop().start if runs and run[0] - runs[-1].stop < _SMALLEST_GAP else run[0]
        runs.append(range(start, run[-1] + 1))
    hunks, done = [], 0
    for span in runs:
        rows: list[str] = []
        for number in span:
            rows += (edit := changed.get(number, []))
            if number <= len(lines) and not any(row[0] == "+" for row in edit):
                rows.append(" " + lines[number - 1])
        function = outline.function_at(span.start)
        inside = f"in {function.name}" if function and function.name and function.start < span.start else ""
        gap = f"lines {done + 1}-{span.start - 1} not shown" if span.start > done + 1 else ""
        hunks.append(
            Hunk(file.old_number(span.start) or span.start, span.start, rows, ", ".join(filter(None, (gap, inside))))
        )
        done = span.stop - 1
    if (last := outline.function_at(done)) and last.end > done:
        hunks.append(Hunk(done + 1, done + 1, [], f"lines {done + 1}-{last.end} not shown, to the end of the function"))
    return structs.replace(file, hunks=hunks)
