"""How one service spells text, emphasis, links and code, and how it counts length."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

import msgspec

from reach_ci.delivery.chat.escapes import BREAK, as_it_is, without_backticks, without_mentions

if TYPE_CHECKING:  # A run with nothing to send needs no Markdown parser.
    from reach_ci.delivery.chat.blocks import TextSpan

NO_BREAK_SPACE = "\u00a0"


def utf16_units(text: str) -> int:
    """What services that count "characters" count: an emoji is two."""
    return len(text.encode("utf-16-le")) // 2


def utf8_bytes(text: str) -> int:
    return len(text.encode())


def json_bytes(text: str) -> int:
    """For a limit on the whole request."""
    return len(msgspec.json.encode(text)) - 2


class Rendered(NamedTuple):
    """Rendered text, and the pattern of the emphasis that is still to go around it."""

    text: str
    emphasis: str = "{}"


class Dialect(NamedTuple):
    """Each pattern has `{}` for the text. A service with no `fence` gets code as plain lines."""

    limit: int
    measure: Callable[[str], int] = utf16_units
    silence: Callable[[str], str] = without_mentions
    escape: Callable[[str], str] = as_it_is
    escape_code: Callable[[str], str] = without_backticks
    escape_label: Callable[[str], str] = as_it_is
    escape_url: Callable[[str], str] = as_it_is
    bold: str = "**{}**"
    italic: str = "*{}*"
    code: str = "`{}`"
    link: str = "[{}]({url})"
    fence: tuple[str, str] | None = ("```\n", "\n```")
    newline: str = "\n"
    indent: str = " "

    def text(self, text: str) -> str:
        return self.escape(self.silence(text))

    def code_row(self, text: str) -> str:
        if self.fence:
            return self.escape_code(self.silence(text))
        core = text.lstrip(" \t")
        return self.indent * len(text[: len(text) - len(core)].expandtabs(4)) + self.text(core)

    def emphasis(self, span: "TextSpan") -> str:
        return self.bold if span.bold else self.italic if span.italic else "{}"

    def span(self, span: "TextSpan", piece: str) -> str:
        """A `piece` of the span's text, as a link, code or text."""
        before, core, after = _trimmed(piece)
        if not core:
            return piece
        if span.url:
            # With no @, and no ; to end an entity, an address can hold no mention.
            url = re.sub(r"(&#?\w+);", r"\1%3B", quote(span.url, safe="%/:?#=&+,;~!$"))
            is_bare = self.link == PLAIN.link and core == span.url
            text = url if is_bare else self.link.format(self.text(self.escape_label(core)), url=self.escape_url(url))
        elif span.code and self.code != "{}":
            text = self.code.format(self.escape_code(self.silence(core)))
        else:
            text = self.text(core)
        return before + text + after

    def line(self, pieces: Sequence[Rendered]) -> str:
        """Neighbours with the same emphasis share its markers, which would otherwise run together."""
        runs: list[tuple[list[str], str]] = []
        for text, emphasis in pieces:
            if runs and runs[-1][1] == emphasis:
                runs[-1][0].append(_after(runs[-1][0][-1], text))
            else:
                runs.append(([text], emphasis))
        texts = [" "]
        for (run, emphasis), (following, _) in pairwise([*runs, ([" "], "")]):
            text = "".join(run)
            if emphasis != "{}":
                before, core, after = _trimmed(text)
                left, right = (before or texts[-1])[-1:], (after or following[0])[:1]
                if core and _holds(emphasis, core[0], left) and _holds(emphasis, core[-1], right):
                    text = before + emphasis.format(core) + after
            texts.append(_after(texts[-1], text))
        return "".join(texts[1:])


def _trimmed(text: str) -> tuple[str, str, str]:
    """Markers must touch the text to count as markup."""
    return text.partition(core) if (core := text.strip()) else (text, "", "")


def _holds(emphasis: str, inside: str, outside: str) -> bool:
    """Whether a marker between these characters works. Where it would only show, the emphasis is left out."""
    if emphasis.startswith("<") or outside.isspace() or outside in ".,:;!?()'\"":
        return True
    return emphasis.startswith("**") and inside.isalnum() and outside != "*"


def _after(before: str, text: str) -> str:
    """A link after "!" would be an image, and code after code would lose its ends."""
    return BREAK + text if before[-1:] + text[:1] in ("![", "``") else text


PLAIN = Dialect(limit=10**9, bold="{}", italic="{}", code="{}", link="{} ({url})", fence=None)
