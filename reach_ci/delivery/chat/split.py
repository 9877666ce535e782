"""Fill messages up to a service's limit. Each stands alone: no cut falls inside a character, a marker or a fence."""

import unicodedata
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from reach_ci.delivery.chat.blocks import Block, Code, Line, to_blocks
from reach_ci.delivery.chat.dialect import Dialect

PART_LIMIT = 100

_COUNTER = "\n\n(100/100)"


class _Row(NamedTuple):
    """Rendered text that fits a message by itself. Rows with the same `fenced` number share a fence."""

    text: str
    gap: bool
    fenced: int = 0


def split(markdown: str, dialect: Dialect, *, on_each: str = "", if_cut: str = "") -> list[str]:
    """`on_each` is text for every message. Past PART_LIMIT messages, `if_cut` stands for the rest."""
    ending = f"\n\n{dialect.text(on_each)}" if on_each else ""
    room = dialect.limit - dialect.measure(ending + _COUNTER)
    blocks = to_blocks(markdown, has_monospace=bool(dialect.fence))
    rows = (row for number, block in enumerate(blocks, 1) for row in _rows(block, number, dialect, room))
    parts: list[str] = []
    for part in _pack(rows, dialect, room):
        if len(parts) == PART_LIMIT:
            parts[-1] = dialect.text(if_cut)
            break
        parts.append(part)
    if len(parts) == 1:
        return [parts[0] + ending]
    return [f"{part}{ending}\n\n({number}/{len(parts)})" for number, part in enumerate(parts, 1)]


def _pack(rows: Iterator[_Row], dialect: Dialect, room: int) -> Iterator[str]:
    opening, closing = dialect.fence or ("", "")
    pieces: list[str] = []
    used = fenced = 0
    for row in rows:
        fresh = (opening if row.fenced else "") + row.text
        if row.fenced and row.fenced == fenced:
            joined = f"\n{row.text}"
        else:
            joined = (closing if fenced else "") + ("\n\n" if row.gap else dialect.newline) + fresh
        if pieces and used + dialect.measure(joined + (closing if row.fenced else "")) > room:
            yield "".join(pieces) + (closing if fenced else "")
            pieces, used = [], 0
        pieces.append(joined if pieces else fresh)
        used += dialect.measure(pieces[-1])
        fenced = row.fenced
    if pieces:
        yield "".join(pieces) + (closing if fenced else "")


def _rows(block: Block, number: int, dialect: Dialect, room: int) -> Iterator[_Row]:
    if isinstance(block, Code):
        room -= dialect.measure("".join(dialect.fence or ()))
        texts = (piece for row in block.rows for piece in _fitting(row, dialect.code_row, dialect.measure, room))
        yield from (_Row(text, not index, number if dialect.fence else 0) for index, text in enumerate(texts))
    else:
        yield from (_Row(text, block.gap and not index) for index, text in enumerate(_wrapped(block, dialect, room)))


def _wrapped(line: Line, dialect: Dialect, room: int) -> Iterator[str]:
    bullet = line.lead.lstrip(" ")
    pieces = [dialect.indent * (len(line.lead) - len(bullet)) + bullet]
    used = dialect.measure(pieces[0])
    most = room - used
    for span in line.spans:
        for piece in _fitting(span.text, partial(dialect.span, span), dialect.measure, most):
            if used + dialect.measure(piece) > room:
                yield "".join(pieces)
                pieces, used = [], 0
            pieces.append(piece)
            used += dialect.measure(piece)
    yield "".join(pieces)


def _fitting(text: str, render: Callable[[str], str], measure: Callable[[str], int], room: int) -> Iterator[str]:
    """The text is cut before it is rendered, so that no escape or marker is cut."""
    start = 0
    while True:
        length = min(len(text) - start, room)
        while length > 1 and (size := measure(render(text[start : start + length]))) > room:
            length = max(1, min(length - 1, length * room // size))
        end = start + length
        if end < len(text):
            end = _good_cut(text, start, end)
        yield render(text[start:end])
        if (start := end) == len(text):
            return


def _good_cut(text: str, start: int, end: int) -> int:
    """After a space if one is near; else not between a letter and its accent, or inside a joined emoji."""
    if (space := text.rfind(" ", max(start, end - 80), end)) > start:
        return space + 1
    for cut in range(end, max(start, end - 20), -1):
        if unicodedata.category(text[cut]) not in ("Mn", "Mc", "Sk") and "\u200d" not in text[cut - 1 : cut + 1]:
            return cut
    return end
