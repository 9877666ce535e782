"""A model's Markdown, written out again with only what is harmless: emphasis, lists and code."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from reach_ci.core.markup import code_block, code_span, escape_markdown, escape_prose, visible

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

MODEL_RULE = "model"

_MARKUP = r"(?m)\*|``|~~~|^\s*(?:[-+]|\d+[.)]) "
_LONGEST = 20_000


def finding_text(rule: str, body: str) -> str:
    """Only a model writes Markdown. What a log or a linter says is plain."""
    return harmless_markdown(body) if rule == MODEL_RULE else escape_prose(body)


def harmless_markdown(text: str) -> str:
    """Links, images, HTML, headings and tables stay text, and no fence keeps a language that a forge would act on."""
    if len(text) > _LONGEST or not re.search(_MARKUP, text):
        return escape_prose(text)
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

    parser = MarkdownIt("zero", {"maxNesting": 100}).enable(["list", "fence", "emphasis", "backticks", "newline"])
    tokens = parser.parse(visible(text))
    if any(token.level > 12 or len(token.children or ()) > 400 for token in tokens):
        return escape_prose(text)
    return _blocks(SyntaxTreeNode(tokens).children)


def _blocks(nodes: Sequence["SyntaxTreeNode"]) -> str:
    return "\n\n".join(filter(None, map(_block, nodes)))


def _block(node: "SyntaxTreeNode") -> str:
    if node.type == "fence":
        return code_block(node.content.removesuffix("\n"))
    if node.type == "paragraph":
        return _inline(node.children[0].children)
    items = []
    for item in node.children:
        bullet = f"{item.info}. " if node.type == "ordered_list" else "- "
        items.append(bullet + re.sub(r"\n(?=.)", "\n" + " " * len(bullet), _blocks(item.children)))
    return "\n".join(items)


def _inline(nodes: Sequence["SyntaxTreeNode"]) -> str:
    text = ""
    for node in nodes:
        if node.type in ("strong", "em"):
            # In talk about code, `__init__` and `a*b*c` mean themselves.
            is_meant = node.markup.startswith("*") and not text[-1:].isalnum()
            mark = node.markup if is_meant else escape_markdown(node.markup)
            text += mark + _inline(node.children) + mark
        elif node.type == "code_inline":
            text += code_span(node.content)
        else:
            text += "\n" if node.type.endswith("break") else escape_markdown(node.content)
    return text
