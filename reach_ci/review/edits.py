"""Name each edit in a change by its content, so that it is known again after a push or a rebase."""

import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from msgspec import structs

from reach_ci.core.records import fingerprint
from reach_ci.git.diff import FileDiff, Hunk

_USUAL_ROWS = 32
_MOST_ROWS = 120
_WHOLE_HUNK_ROWS = 80
_ROWS_AROUND = 12


class Edit(NamedTuple):
    """The rows `start` to `end` of a file's hunk. In the new file they begin at `line`, and add `added`."""

    name: str
    hunk: int
    start: int
    end: int
    line: int
    added: int


def edits_of(file: FileDiff) -> list[Edit]:
    edits = []
    seen: Counter[str] = Counter()
    for index, hunk in enumerate(file.hunks):
        line, counted = hunk.new_start, 0
        for start, end in _runs(hunk.rows):
            line += sum(row[0] != "-" for row in hunk.rows[counted:start])
            counted = start
            # A clean rebase keeps the lines that touch an edit, and they tell it from the same edit elsewhere.
            neighbours = [
                row for row in (*hunk.rows[max(start - 1, 0) : start], *hunk.rows[end : end + 1]) if row[0] == " "
            ]
            content = "\n".join([*hunk.rows[start:end], *neighbours])
            added = sum(row[0] == "+" for row in hunk.rows[start:end])
            edits.append(Edit(fingerprint(file.path, content, seen[content])[:12], index, start, end, line, added))
            seen[content] += 1
    return edits


def _runs(rows: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Runs of changed rows. A long run ends where a row's content says so, which an edit above cannot shift."""
    start = None
    for index, row in enumerate([*rows, " "]):
        if start is not None:
            is_boundary = len(row) > 8 and zlib.crc32(row.encode()) % _USUAL_ROWS == 0
            if row[0] == " " or is_boundary or index - start == _MOST_ROWS:
                yield start, index
                start = None
        if start is None and row[0] != " ":
            start = index


def edit_at(edits: Sequence[Edit], line: int) -> Edit:
    """The edit that holds this line of the new file or, for an unchanged line, the nearest."""
    return min(edits, key=lambda edit: max(edit.line - line, line - (edit.line + edit.added - 1), 0))


def excerpt(file: FileDiff, edits: Collection[Edit]) -> FileDiff:
    """The file with only these edits: their whole hunks, or the part of a long hunk that is around them."""
    windows: list[tuple[int, int, int]] = []
    for edit in sorted(edits, key=lambda edit: (edit.hunk, edit.start)):
        rows = len(file.hunks[edit.hunk].rows)
        reach = rows if rows <= _WHOLE_HUNK_ROWS else _ROWS_AROUND
        start, end = max(0, edit.start - reach), min(rows, edit.end + reach)
        if windows and windows[-1][0] == edit.hunk and start <= windows[-1][2]:
            start = windows.pop()[1]
        windows.append((edit.hunk, start, end))
    return structs.replace(file, hunks=[_part(file.hunks[index], start, end) for index, start, end in windows])


def _part(hunk: Hunk, start: int, end: int) -> Hunk:
    signs = [row[0] for row in hunk.rows[:start]]
    old, new = hunk.old_start + start - signs.count("+"), hunk.new_start + start - signs.count("-")
    return Hunk(old, new, hunk.rows[start:end], hunk.heading)


def content_name(files: Sequence[FileDiff]) -> str:
    """One name for a whole change, which a clean rebase keeps."""
    changed = ["\n".join([row for hunk in file.hunks for row in hunk.rows if row[0] != " "]) for file in files]
    return fingerprint(
        *((file.path, file.status, rows or file.new_id) for file, rows in zip(files, changed, strict=True))
    )
