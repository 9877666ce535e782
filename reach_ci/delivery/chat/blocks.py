"""Markdown as a flat list of lines and code, each of which can be cut anywhere and still render."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from markdown_it.tree import SyntaxTreeNode

from reach_ci.core.markup import visible
from reach_ci.formats.html import inert_parser

_WIDEST_TABLE = 72
_DEEPEST_INDENT = 12


class Span(NamedTuple):
    text: str
    bold: bool = False
    italic: bool = False
    code: bool = False
    url: str = ""


class Line(NamedTuple):
    """`lead` is its indentation and bullet. A `gap` is a blank line before it."""

    spans: list[Span]
    lead: str = ""
    gap: bool = True


class Code(NamedTuple):
    rows: list[str]


Block = Line | Code


def to_blocks(markdown: str, *, has_monospace: bool) -> list[Block]:
    tokens = inert_parser().parse(markdown)
    for token in tokens:  # Emphasis nests without limit, so it is kept out of the tree, which is built by recursion.
        token.meta["inline"], token.children = token.children, None
    root = SyntaxTreeNode(tokens)
    return [block for node in root.children for block in _blocks(node, "", has_monospace)]


def _blocks(node: SyntaxTreeNode, indent: str, has_monospace: bool) -> Iterator[Block]:
    indent = indent[:_DEEPEST_INDENT]
    if node.type in ("fence", "code_block"):
        yield Code(node.content.removesuffix("\n").split("\n"))
    elif node.type in ("paragraph", "heading"):
        for index, spans in enumerate(_lines(node)):
            yield Line(spans, indent, gap=not index and not indent)
    elif node.type == "table":
        yield from _table(node, has_monospace)
    elif node.type in ("bullet_list", "ordered_list"):
        for index, item in enumerate(node.children):
            bullet = f"{item.info}. " if node.type == "ordered_list" else "• "
            blocks = [block for child in item.children for block in _blocks(child, indent + "   ", has_monospace)]
            first = blocks.pop(0) if blocks and isinstance(blocks[0], Line) else None
            is_loose = bool(item.children) and not item.children[0].hidden
            yield Line(
                first.spans if isinstance(first, Line) else [], indent + bullet, not indent and (is_loose or not index)
            )
            yield from blocks
    else:
        yield from (block for child in node.children for block in _blocks(child, indent, has_monospace))


def _lines(node: SyntaxTreeNode) -> list[list[Span]]:
    lines: list[list[Span]] = [[]]
    for style, run in groupby(_spans(node), lambda span: span and span[1:]):
        if style is None:
            lines.append([])
        else:
            lines[-1].append(Span("".join(span.text for span in run if span), *style))
    return lines


def _spans(node: SyntaxTreeNode) -> Iterator[Span | None]:
    """None is a line break."""
    bold, italic, url = int(node.type == "heading"), 0, ""
    for token in node.children[0].meta["inline"] or []:
        if token.tag == "br":
            yield None
        elif token.tag == "strong":
            bold += token.nesting
        elif token.tag == "em":
            italic += token.nesting
        elif token.tag == "a":
            url = href if re.match("(?i)https?://", href := str(token.attrs.get("href", ""))) else ""
        elif token.content:  # An entity may have stood for a line break or a control character.
            yield Span(visible(token.content).replace("\n", " "), bold > 0, italic > 0, token.tag == "code", url)


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


def _table(node: SyntaxTreeNode, has_monospace: bool) -> Iterator[Block]:
    """Aligned where that fits a narrow window and loses no link; else a line for each row."""
    rows = [[_lines(cell)[0] for cell in row.children] for part in node.children for row in part.children]
    texts = [["".join(span.text for span in cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*texts, strict=True)]
    has_links = any(span.url for row in rows for cell in row for span in cell)
    if len(rows) == 1 or (has_monospace and not has_links and sum(widths) + 2 * len(widths) <= _WIDEST_TABLE):
        yield Code([_aligned(row, widths) for row in texts])
        return
    for index, row in enumerate(rows[1:]):
        spans = [span._replace(bold=True) for span in row[0]]
        for name, cell in zip(texts[0][1:], row[1:], strict=True):
            spans += [Span(f" · {name}: " if name else " · "), *cell] if cell else []
        yield Line(spans, "• ", gap=not index)


def _aligned(cells: Sequence[str], widths: Sequence[int]) -> str:
    return "  ".join(cell + " " * (width - _width(cell)) for cell, width in zip(cells, widths, strict=True)).rstrip()
