"""Keep encoded data and minified lines from the model, and say where they stood."""

import re
from itertools import groupby

from msgspec import structs

from reach_ci.git.diff import FileDiff, Hunk
from reach_ci.git.file_types import is_noise
from reach_ci.redaction.credentials import MASK

_LONG_LINE = 500
_LONGEST_BY_HAND = 2000
_LONGEST_PARAGRAPH = 10_000
_START_KEPT = 200
_ROWS_BY_HAND = 40
_ROWS_KEPT = 3
_ENCODED = re.compile(r"(?:[A-Za-z0-9+/=_%-]|\\[n/]){300,}+|[\d.,eE +-]{300,}+")
_DATA_ROW = re.compile(
    rf"""[\s"'+]*+(?:[A-Za-z0-9+/=]{{60,}}+|{re.escape(MASK)}|(?:\\x[0-9a-fA-F]{{2}}){{8,}}+"""
    r"""|(?:(?:0x[0-9a-fA-F]++|-?\d[\d.eE-]*+),\s*+){6,}+[\w.-]*+)(?:\\n)?[\s"',+\\]*+"""
)
_LFS_POINTER = re.compile(
    r"version https://git-lfs\.github\.com/spec/v1\n(?:ext-\d-\w+ sha256:\w{64}\n)*oid sha256:[0-9a-f]{64}\nsize \d+"
)


def is_lfs_pointer(file: FileDiff) -> bool:
    """Whether that is all the file holds after the change or, if it is deleted, before."""
    if len(file.hunks) != 1 or file.hunks[0].new_start > 1:
        return False
    other_side = "+" if file.status == "deleted" else "-"
    return bool(_LFS_POINTER.fullmatch("\n".join(row[1:] for row in file.hunks[0].rows if row[0] != other_side)))


def legible_line(line: str) -> str:
    if len(line) <= _LONG_LINE:
        return line
    line = _ENCODED.sub(lambda data: _left_out(len(data[0])) if data[0].strip(" -") else data[0][:80], line)
    is_paragraph = len(line) <= _LONGEST_PARAGRAPH and line.count(" ") * 10 > len(line)
    if len(line) <= _LONGEST_BY_HAND or is_paragraph:
        return line
    return line[:_START_KEPT] + _left_out(len(line) - _START_KEPT)


def _left_out(length: int) -> str:
    return f"[{length:,} machine-made characters not shown]"


def legible(file: FileDiff) -> FileDiff:
    return structs.replace(file, hunks=[part for hunk in file.hunks for part in _parts(hunk)])


def _is_data(row: str) -> bool:
    return bool(_DATA_ROW.fullmatch(row, 1)) or (not row.isascii() and is_noise(row))


def _parts(hunk: Hunk) -> list[Hunk]:
    rows = [row if len(row) <= _LONG_LINE else row[0] + legible_line(row[1:]) for row in hunk.rows]
    if len(rows) <= _ROWS_BY_HAND:
        return [structs.replace(hunk, rows=rows)]
    parts = [structs.replace(hunk, rows=[])]
    old, new = hunk.old_start, hunk.new_start
    for is_data, group in groupby(rows, _is_data):
        run = list(group)
        signs = [row[0] for row in run]
        old, new = old + len(run) - signs.count("+"), new + len(run) - signs.count("-")
        if is_data and len(run) > _ROWS_BY_HAND:
            parts[-1].rows.extend(run[:_ROWS_KEPT])
            note = f"{len(run) - _ROWS_KEPT - 1:,} machine-made lines not shown"
            parts.append(Hunk(old - (signs[-1] != "+"), new - (signs[-1] != "-"), run[-1:], note))
        else:
            parts[-1].rows.extend(run)
    return parts
