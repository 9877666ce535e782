"""Markdown as a flat list of lines and code, each of which can be cut anywhere and still render."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby, islice, takewhile
from operator import itemgetter
from typing import NamedTuple

from markdown_it.token import Token

from reach_ci.core.markup import visible
from reach_ci.formats.safe_markdown import inert_parser, inline_parser, is_plain

_WIDEST_TABLE = 72
_DEEPEST_INDENT = 12


class TextSpan(NamedTuple):
    text: str
    bold: bool = False
    italic: bool = False
    code: bool = False
    url: str = ""


class ChatLine(NamedTuple):
    """`lead` is its indentation and bullet. A `gap` is a blank line before it."""

    spans: list[TextSpan]
    lead: str = ""
    gap: bool = True


class Code(NamedTuple):
    rows: list[str]


Block = ChatLine | Code

_TEXT, _STYLE = itemgetter(0), itemgetter(slice(1, None))
_Row = list[list[TextSpan]]
_ReadLines = Callable[[Token, bool], list[list[TextSpan]]]


def to_blocks(markdown: str, *, has_monospace: bool) -> Iterator[Block]:
    """The markup within a block is parsed only when that block is asked for."""
    env: dict[str, object] = {}
    tokens = inert_parser().disable(["inline", "text_join"]).parse(markdown, env)
    parse = inline_parser(env)

    def lines(token: Token, is_bold: bool) -> list[list[TextSpan]]:
        if is_plain(token.content):
            return [[TextSpan(visible(token.content), is_bold)] if token.content else []]
        return _lines(parse(token.content), is_bold)

    return _blocks(iter(tokens), lines, has_monospace)


def parsed_blocks(tokens: Iterable[Token]) -> Iterator[Block]:
    """For a report that has been parsed whole, and is shown in a fixed-width font."""
    return _blocks(iter(tokens), lambda token, is_bold: _lines(token.children or [], is_bold), has_monospace=True)


def _blocks(tokens: Iterator[Token], lines: _ReadLines, has_monospace: bool) -> Iterator[Block]:
    depth, is_first_item = 0, False
    bullet: ChatLine | None = None  # An item's, while it waits for the item's first line.
    for token in tokens:
        kind = token.type
        if bullet and kind not in ("paragraph_open", "heading_open", "blockquote_open"):
            yield bullet
            bullet = None
        if kind in ("paragraph_open", "heading_open"):
            first, *rest = lines(next(tokens), kind == "heading_open")
            if bullet:
                yield ChatLine(first, bullet.lead, bullet.gap or (depth == 1 and not token.hidden))
            else:
                yield ChatLine(first, _indent(depth), gap=not depth)
            bullet = None
            for spans in rest:
                yield ChatLine(spans, _indent(depth), gap=False)
        elif kind == "list_item_open":
            sign = f"{token.info}. " if token.info else "• "
            bullet = ChatLine([], _indent(depth) + sign, gap=is_first_item and not depth)
            depth, is_first_item = depth + 1, False
        elif kind == "list_item_close":
            depth -= 1
        elif kind in ("bullet_list_open", "ordered_list_open", "bullet_list_close", "ordered_list_close"):
            is_first_item = token.nesting > 0
        elif kind in ("fence", "code_block"):
            yield Code(token.content.removesuffix("\n").split("\n"))
        elif kind == "table_open":
            yield from _table(_cells(tokens, lines), has_monospace)


def _indent(depth: int) -> str:
    return " " * min(3 * depth, _DEEPEST_INDENT)


def _lines(tokens: Iterable[Token], is_bold: bool) -> list[list[TextSpan]]:
    lines: list[list[TextSpan]] = []
    spans: list[TextSpan] = []
    bold, italic, url = int(is_bold), 0, ""
    for token in tokens:
        if token.tag == "br":
            lines.append(_merged(spans))
            spans = []
        elif token.tag == "strong":
            bold += token.nesting
        elif token.tag == "em":
            italic += token.nesting
        elif token.tag == "a":
            url = href if re.match("(?i)https?://", href := str(token.attrs.get("href", ""))) else ""
        elif token.content:  # An entity may have stood for a line break or a control character.
            spans.append(
                TextSpan(visible(token.content).replace("\n", " "), bold > 0, italic > 0, token.tag == "code", url)
            )
    return [*lines, _merged(spans)]


def _merged(spans: list[TextSpan]) -> list[TextSpan]:
    if len(spans) < 2:
        return spans
    return [TextSpan("".join(map(_TEXT, run)), *style) for style, run in groupby(spans, _STYLE)]


def _cells(tokens: Iterator[Token], lines: _ReadLines) -> Iterator[_Row]:
    row: _Row = []
    for token in takewhile(lambda token: token.type != "table_close", tokens):
        if token.type == "inline":
            row.append(lines(token, False)[0])
        elif token.type == "tr_close":
            yield row
            row = []


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def _table(cells: Iterator[_Row], has_monospace: bool) -> Iterator[Block]:
    """Aligned where that fits a narrow window and loses no link; else a line for each row."""
    rows = [next(cells), *(cells if has_monospace else islice(cells, 1))]
    texts = [["".join(map(_TEXT, cell)) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*texts, strict=True)]
    has_links = any(span.url for row in rows for cell in row for span in cell)
    if len(rows) == 1 or (has_monospace and not has_links and sum(widths) + 2 * len(widths) <= _WIDEST_TABLE):
        yield Code([_aligned(row, widths) for row in texts])
        return
    labels = [TextSpan(f" · {name}: " if name else " · ") for name in texts[0][1:]]
    for index, row in enumerate(chain(rows[1:], cells)):
        spans = [TextSpan(span.text, True, *span[2:]) for span in row[0]]
        for label, cell in zip(labels, row[1:], strict=True):
            spans += [label, *cell] if cell else []
        yield ChatLine(_merged(spans), "• ", gap=not index)


def _aligned(cells: Sequence[str], widths: Sequence[int]) -> str:
    return "  ".join(cell + " " * (width - _width(cell)) for cell, width in zip(cells, widths, strict=True)).rstrip()
