"""Parse Markdown so that HTML stays text, an image is only a link, and nothing is dropped."""

import re
from collections.abc import Callable

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, paragraph
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from markdown_it.utils import EnvType

# The parser drops all that follows a block nested deeper than its limit. Each list counts as two.
_PARSERS_LIMIT = 50
_DEEPEST = 40
# Each bracket that is never closed is searched from, up to this many times.
_DEEPEST_BRACKETS = 6
_MAY_BE_MARKUP = re.compile(r"[\n\\`*_~\[<&]")


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    return state.level >= _DEEPEST and paragraph(state, start, end, silent)


def _parser(deepest: int) -> MarkdownIt:
    options = {"html": False, "breaks": True, "maxNesting": deepest}
    return MarkdownIt("commonmark", options).enable(["table", "strikethrough"]).disable("image")


def is_plain(content: str) -> bool:
    """Most cells and items are, and setting up the inline parser for each is most of its cost."""
    return not _MAY_BE_MARKUP.search(content)


def inline_parser(env: EnvType) -> Callable[[str], list[Token]]:
    """For the content of the blocks that were parsed with `env`, which has their link definitions."""
    parser = _parser(_DEEPEST_BRACKETS)

    def parse(content: str) -> list[Token]:
        if is_plain(content):
            return [Token("text", "", 0, content=content)]
        return parser.inline.parse(content, parser, env, [])

    return parse


def _inline(state: StateCore) -> None:
    parse = inline_parser(state.env)
    for token in state.tokens:
        if token.type == "inline":
            token.children = parse(token.content)


def inert_parser() -> MarkdownIt:
    parser = _parser(_PARSERS_LIMIT)
    parser.block.ruler.before("blockquote", "too_deep", _too_deep)
    parser.core.ruler.at("inline", _inline)
    return parser
