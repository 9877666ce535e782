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
_PLAIN = r"[^\n\\`*_~\[<&]"
_PLAIN_TEXT = re.compile(f"{_PLAIN}*+")
# Text, code and bold whose meaning cannot depend on what is around them. A property test holds them to the parser's.
_SIMPLE_PIECE = re.compile(
    rf"({_PLAIN}++)|`([^`\s][^`\n]*+)`(?!`)|(?<![^ ])\*\*((?=[^\W_]){_PLAIN}++(?<=[^\W_]))\*\*(?![^ :.,])"
)


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    return state.level >= _DEEPEST and paragraph(state, start, end, silent)


def _parser(deepest: int) -> MarkdownIt:
    options = {"html": False, "breaks": True, "maxNesting": deepest}
    return MarkdownIt("commonmark", options).enable(["table", "strikethrough"]).disable("image")


def start_of(markdown: str, length: int) -> str:
    """Parsing takes hundreds of bytes for each character of a table, so a long report is cut first, between lines."""
    if len(markdown) <= length:
        return markdown
    return markdown[: markdown.rfind("\n", length // 2, length) + 1 or length]


def is_plain(content: str) -> bool:
    return bool(_PLAIN_TEXT.fullmatch(content))


def _simple_tokens(content: str) -> list[Token]:
    """Those of most cells and items, for a fifth of the parser's cost. Empty if there is any other markup."""
    tokens, at = [], 0
    while piece := _SIMPLE_PIECE.match(content, at):
        text, code, bold = piece.groups()
        if text:
            tokens.append(Token("text", "", 0, content=text))
        elif code:
            tokens.append(Token("code_inline", "code", 0, content=code))
        else:
            tokens += (
                Token("strong_open", "strong", 1),
                Token("text", "", 0, content=bold),
                Token("strong_close", "strong", -1),
            )
        at = piece.end()
    return tokens if at == len(content) else []


def inline_parser(env: EnvType) -> Callable[[str], list[Token]]:
    """For the content of the blocks that were parsed with `env`, which has their link definitions."""
    parser = _parser(_DEEPEST_BRACKETS)

    def parse(content: str) -> list[Token]:
        return _simple_tokens(content) or parser.inline.parse(content, parser, env, [])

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
