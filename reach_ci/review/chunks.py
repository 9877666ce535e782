"""Cut a change into a few prompts that keep related files together, and lose no line."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from msgspec import structs

from reach_ci.core.markup import one_line
from reach_ci.git.diff import FileDiff, Hunk
from reach_ci.git.file_types import language_of
from reach_ci.git.path_kinds import is_test, subject_of

Chunk = list[FileDiff]

_ROW_OVERHEAD = 6
_FILE_OVERHEAD = 40


def render(file: FileDiff) -> str:
    state = f"renamed from {one_line(file.old_path)}" if file.status == "renamed" else file.status
    rows = [f"## {one_line(file.path)} ({state})"]
    for hunk in file.hunks:
        rows.append(f"@@ {hunk.heading}".rstrip())
        rows += [f"-{line.text}" if line.sign == "-" else f"{line.new}{line.sign}{line.text}" for line in hunk.lines()]
    return "\n".join(rows)


def size(files: Iterable[FileDiff]) -> int:
    return sum(_FILE_OVERHEAD + len(file.path) + sum(map(_hunk_size, file.hunks)) for file in files)


def _hunk_size(hunk: Hunk) -> int:
    return len(hunk.heading) + sum(map(len, hunk.rows)) + _ROW_OVERHEAD * len(hunk.rows)


def plan_chunks(files: Sequence[FileDiff], limit: int) -> list[Chunk]:
    """Code comes first and prose last, so a budget that runs out costs the least."""
    families = [list(family) for _, family in groupby(sorted(files, key=_family), _family)]
    for family in families:
        family.sort(key=_priority)
    chunks: list[Chunk] = []
    room = 0
    for family in sorted(families, key=lambda family: _priority(family[0])):
        whole = size(family) <= limit
        for unit in [family] if whole else [[piece] for file in family for piece in _pieces(file, limit)]:
            if (needed := size(unit)) > room:
                chunks.append([])
                room = limit
            chunks[-1] += unit
            room -= needed
    return chunks


def _family(file: FileDiff) -> str:
    return subject_of(file.path)


def _priority(file: FileDiff) -> tuple[bool, bool, str]:
    return language_of(file.path) == "prose", is_test(file.path), file.path


def _pieces(file: FileDiff, limit: int) -> list[FileDiff]:
    limit -= _FILE_OVERHEAD + len(file.path)
    groups: list[list[Hunk]] = []
    room = -1
    for hunk in (part for whole in file.hunks for part in _hunk_parts(whole, limit)):
        if (needed := _hunk_size(hunk)) > room:
            groups.append([])
            room = limit
        groups[-1].append(hunk)
        room -= needed
    return [structs.replace(file, hunks=group) for group in groups]


def _hunk_parts(hunk: Hunk, limit: int) -> list[Hunk]:
    if _hunk_size(hunk) <= limit:
        return [hunk]
    parts: list[Hunk] = []
    room = -1
    for row, line in zip(hunk.rows, hunk.lines(), strict=True):
        if (needed := len(row) + _ROW_OVERHEAD) > room:
            parts.append(Hunk(line.old, line.new, [], hunk.heading))
            room = limit - len(hunk.heading)
        parts[-1].rows.append(row)
        room -= needed
    return [part for part in parts if any(row[0] != " " for row in part.rows)]
