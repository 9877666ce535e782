"""Find the edits that may have leant on one which a push took back. The diff no longer shows that one at all."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from reach_ci.git.diff import FileDiff
from reach_ci.git.path_kinds import is_test
from reach_ci.review import chunks
from reach_ci.review.code_base import CodeBase
from reach_ci.review.edits import Edit, excerpt
from reach_ci.review.references import is_code
from reach_ci.review.signatures import is_comment
from reach_ci.review.step_outputs import Extents, Ground

# A marker has only so much room.
_MOST_FILES = 200
_MOST_FUNCTIONS = 600
_NAMES_PER_FUNCTION = 3
# In characters, for each function that lost lines: the least, and the share of the change's own size.
_LEAST_ROOM, _SHARE = 2000, 0.015
# What these set up is used without naming them, like the code outside any function.
_CONSTRUCTORS = ("__init__", "__post_init__", "__construct", "constructor", "init", "initialize")
_BESIDE, _SAME_FUNCTION, _CALLER, _CALLEE, _SAME_FILE, _NAMES_THE_FILE = range(6)


def extents_of(files: Collection[FileDiff], code: CodeBase, spare_names: int) -> Extents:
    """They get the room that the names of edits leave. Where not all fit, code comes before tests and documents."""
    room = min(_MOST_FUNCTIONS, max(spare_names, 0) // _NAMES_PER_FUNCTION)
    in_order = sorted(files, key=lambda file: (not is_code(file.path), is_test(file.path), file.path))
    chosen = in_order[: min(_MOST_FILES, room)]
    code.load(file.path for file in chosen)
    extents = {}
    for file in chosen:
        if room > 0 and len(extent := _extent(file, code)) <= room:
            extents[file.path] = extent
            room -= len(extent)
    return extents


def _extent(file: FileDiff, code: CodeBase) -> dict[str, int]:
    changed = (line for line in file.lines() if line.sign != " " and line.text.strip() and not is_comment(line.text))
    return dict(Counter(_owner(file.path, line.new, code, is_removed=line.sign == "-") for line in changed))


def _owner(path: str, number: int, code: CodeBase, *, is_removed: bool = False) -> str:
    outline = code.outline(path)
    function = outline.function_at(number) or (outline.function_at(number - 1) if is_removed else None)
    return function.name if function and function.name not in _CONSTRUCTORS else ""


class TakenBack:
    """`gaps` names the edits that stood next to one which is gone."""

    def __init__(self, earlier: Extents, gaps: Collection[str], files: Mapping[str, FileDiff], code: CodeBase) -> None:
        self._recorded = earlier.keys()
        self._gaps = gaps
        self._files = files
        self._code = code
        code.load([*earlier, *files])
        now = {path: _extent(files[path], code) for path in earlier if path in files}
        self._shrunk: set[Ground] = {
            (path, name)
            for path, extent in earlier.items()
            for name, lines in extent.items()
            if now.get(path, {}).get(name, 0) < lines
        }
        self._names = {name for _, name in self._shrunk if name}
        self._modules = {PurePosixPath(path).stem for path, name in self._shrunk if not name}
        self._called = {
            word
            for path, name in self._shrunk
            for function in (code.outline(path).named(name) if name else ())
            for word in _words(code.lines_if_any(path)[function.start - 1 : function.end])
        }

    def bore_on(self, edits: Mapping[str, Sequence[Edit]]) -> tuple[list[Edit], int]:
        """The closest of these edits that a small push can pay for, and the number of those that it cannot."""
        ranked = [(rank, path, edit) for path, each in edits.items() for rank, edit in self._ranked(path, each)]
        room = max(_LEAST_ROOM, chunks.size(list(self._files.values())) * _SHARE) * max(len(self._shrunk), 1)
        chosen = []
        for _, path, edit in sorted(ranked, key=lambda each: (each[0], is_test(each[1]))):
            if room <= 0:
                break
            chosen.append(edit)
            room -= chunks.size([excerpt(self._files[path], [edit])])
        return chosen, len(ranked) - len(chosen)

    def _ranked(self, path: str, edits: Sequence[Edit]) -> Iterator[tuple[int, Edit]]:
        for edit in edits:
            rank = self._rank(path, edit) if self._shrunk else None
            if edit.name in self._gaps and (rank == _SAME_FUNCTION or path not in self._recorded):
                rank = _BESIDE
            if rank is not None:
                yield rank, edit

    def _rank(self, path: str, edit: Edit) -> int | None:
        numbers = range(edit.line, edit.line + max(edit.added, 1))
        owners = {_owner(path, number, self._code, is_removed=not edit.added) for number in numbers}
        if any((path, owner) in self._shrunk for owner in owners):
            return _SAME_FUNCTION
        lines = self._code.lines_if_any(path)
        functions = filter(None, set(map(self._code.outline(path).function_at, numbers)))
        rows = self._files[path].hunks[edit.hunk].rows[edit.start : edit.end]
        words = _words([*rows, *(line for each in functions for line in lines[each.start - 1 : each.end])])
        ties = {
            _CALLER: words & self._names,
            _CALLEE: owners & self._called,
            _SAME_FILE: (path, "") in self._shrunk,
            _NAMES_THE_FILE: words & self._modules,
        }
        return next((rank for rank, holds in ties.items() if holds), None)


def _words(lines: Sequence[str]) -> set[str]:
    return set(re.findall(r"\w+", "\n".join(lines)))


def beside_gaps(earlier: Sequence[str], now: Sequence[str]) -> set[str]:
    """Of two lists of names in the change's order, those that lost a neighbour and gained none in its place."""
    common = {"", *earlier} & {"", *now}

    def pairs(names: Sequence[str]) -> set[tuple[str, str]]:
        return {pair for pair in zip(["", *names], [*names, ""], strict=True) if common.issuperset(pair)}

    return {name for pair in pairs(now) - pairs(earlier) for name in pair if name}
