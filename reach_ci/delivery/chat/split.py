"""Fill messages up to a service's limit. Each stands alone: no cut falls inside a character, a marker or a fence."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

from reach_ci.delivery.chat.blocks import Block, ChatLine, Code, TextSpan, to_blocks
from reach_ci.delivery.chat.dialect import Dialect, Rendered
from reach_ci.delivery.chat.escapes import BREAK
from reach_ci.formats.safe_markdown import start_of

PART_LIMIT = 100
LENGTH_LIMIT = 250_000

_COUNTER = "\n\n(100/100)"
_LEAST_ROOM = 60


class _Row(NamedTuple):
    """Rendered text that fits a message by itself. Rows with the same `fenced` number share a fence."""

    text: str
    gap: bool
    fenced: int = 0


def split(markdown: str, dialect: Dialect, *, on_each: str = "", room_for: str = "", if_cut: str = "") -> list[str]:
    """`on_each` goes into every message as it is, and `room_for` may be added to any.

    Past PART_LIMIT messages or LENGTH_LIMIT characters, `if_cut` stands for the rest.
    """
    ending = f"\n\n{on_each}" if on_each else ""
    room = max(dialect.limit - dialect.measure(room_for + ending + _COUNTER), _LEAST_ROOM)
    shown = start_of(markdown, LENGTH_LIMIT)
    blocks = to_blocks(shown, has_monospace=bool(dialect.fence))
    parts = list(islice(messages(blocks, dialect, room), PART_LIMIT + 1))
    if len(parts) > PART_LIMIT or shown != markdown:
        parts[PART_LIMIT - 1 :] = [dialect.text(if_cut)]
    if len(parts) == 1:
        return [parts[0] + ending]
    return [f"{part}{ending}\n\n({number}/{len(parts)})" for number, part in enumerate(parts, 1)]


def messages(blocks: Iterable[Block], dialect: Dialect, room: int) -> Iterator[str]:
    widest = room * 9 // 10  # So that a heading is not sent by itself, ahead of a paragraph that fills a message.
    rows = (row for number, block in enumerate(blocks, 1) for row in _rows(block, number, dialect, widest))
    return _pack(rows, dialect, room)


def _pack(rows: Iterator[_Row], dialect: Dialect, room: int) -> Iterator[str]:
    opening, closing = dialect.fence or ("", "")
    closing_size = dialect.measure(closing)
    pieces: list[str] = []
    used = fenced = 0
    for row in rows:
        fresh = (opening if row.fenced else "") + row.text
        if row.fenced and row.fenced == fenced:
            joined = f"\n{row.text}"
        else:
            joined = (closing if fenced else "") + ("\n\n" if row.gap else dialect.newline) + fresh
        size = dialect.measure(joined)
        if pieces and used + size + (closing_size if row.fenced else 0) > room:
            yield "".join(pieces) + (closing if fenced else "")
            pieces, used = [], 0
        used += size if pieces else dialect.measure(fresh)
        pieces.append(joined if pieces else fresh)
        fenced = row.fenced
    if pieces:
        yield "".join(pieces) + (closing if fenced else "")


def _rows(block: Block, number: int, dialect: Dialect, room: int) -> Iterator[_Row]:
    if isinstance(block, Code):
        room -= dialect.measure("".join(dialect.fence or ()))
        texts = (piece for row in block.rows for piece in _fitting(row, dialect.code_row, dialect.measure, room))
        yield from (_Row(text, not index, number if dialect.fence else 0) for index, text in enumerate(texts))
    elif (whole := _whole(block, dialect, room)) is not None:
        yield _Row(whole, block.gap)
    else:
        yield from (_Row(text, block.gap and not index) for index, text in enumerate(_wrapped(block, dialect, room)))


def _lead(line: ChatLine, dialect: Dialect) -> str:
    bullet = line.lead.lstrip(" ")
    return dialect.indent * (len(line.lead) - len(bullet)) + bullet


def _whole(line: ChatLine, dialect: Dialect, room: int) -> str | None:
    """Most lines fit, and need not be measured span by span."""
    if sum([len(span.text) for span in line.spans]) > room:
        return None
    pieces = [Rendered(dialect.span(span, span.text), dialect.emphasis(span)) for span in line.spans]
    text = dialect.line([Rendered(_lead(line, dialect)), *pieces])
    return text if dialect.measure(text) <= room else None


def _wrapped(line: ChatLine, dialect: Dialect, room: int) -> Iterator[str]:
    lead = _lead(line, dialect)
    pieces, used = [Rendered(lead)], dialect.measure(lead)
    most = room - used
    for span in (each for whole in line.spans for each in _linkable(whole, dialect, most)):
        emphasis = dialect.emphasis(span)
        extra = dialect.measure(emphasis.format(BREAK))  # The most that `Dialect.line` adds to a piece.
        for text in _fitting(span.text, partial(dialect.span, span), dialect.measure, most - extra):
            size = dialect.measure(text) + extra
            if used + size > room:
                yield dialect.line(pieces)
                pieces, used = [], 0
            pieces.append(Rendered(text, emphasis))
            used += size
    yield dialect.line(pieces)


def _linkable(span: TextSpan, dialect: Dialect, room: int) -> list[TextSpan]:
    """An address that would crowd out its label follows it as text, which can be cut."""
    if not span.url or dialect.measure(dialect.span(span, "x")) <= room * 2 // 3:
        return [span]
    return [span._replace(url=""), *([TextSpan(f" ({span.url})")] if span.text != span.url else [])]


def _fitting(text: str, render: Callable[[str], str], measure: Callable[[str], int], room: int) -> Iterator[str]:
    """The text is cut before it is rendered, so that no escape or marker is cut."""
    start = 0
    while True:
        length = min(len(text) - start, room)
        while (size := measure(piece := render(text[start : start + length]))) > room and length > 1:
            length = max(1, min(length - 1, length * room // size))
        end = start + length
        if end < len(text):
            piece = render(text[start : (end := _good_cut(text, start, end))])
        yield piece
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
