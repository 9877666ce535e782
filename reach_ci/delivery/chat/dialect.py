"""How one service spells text, emphasis, links and code, and how it counts length."""

import json
import re
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import quote

from reach_ci.delivery.chat.blocks import Span

BREAK = "\u200b"

# Every service's ways to notify people: @all, <!channel>, <@id>, <#id>, <at ...> and <users/all>.
# One that is cut short by the end of a text counts too, since the next span may complete it.
_MENTION = re.compile(
    r"(?<![A-Za-z0-9])@(?! )|@(?=everyone|here|channel|all|[a-z]{0,7}$)|<(?=[!@#]|at\b|users/|[aeurs]{0,5}$)",
    re.IGNORECASE,
)


def utf16_units(text: str) -> int:
    """What services that count "characters" count: an emoji is two."""
    return len(text.encode("utf-16-le")) // 2


def utf8_bytes(text: str) -> int:
    return len(text.encode())


def json_bytes(text: str) -> int:
    """For a limit on the whole request."""
    return len(json.dumps(text, ensure_ascii=False).encode()) - 2


def as_it_is(text: str) -> str:
    return text


def without_mentions(text: str) -> str:
    return _MENTION.sub(rf"\g<0>{BREAK}", text)


def without_links(text: str) -> str:
    """For markup that has no escapes: break what would become a link, an image or a tag."""
    return re.sub(r"\](?=[(\[:])|<", rf"\g<0>{BREAK}", text)


def without_backticks(text: str) -> str:
    return text.replace("`", "\u02cb")


class Dialect(NamedTuple):
    """Each pattern has `{}` for the text. A service with no `fence` gets code as plain lines."""

    limit: int
    measure: Callable[[str], int] = utf16_units
    silence: Callable[[str], str] = without_mentions
    escape: Callable[[str], str] = as_it_is
    escape_code: Callable[[str], str] = without_backticks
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
        return self.escape_code(self.silence(text)) if self.fence else self.text(text)

    def span(self, span: Span, piece: str) -> str:
        """A `piece` of the span's text, in its style."""
        # Markers must touch the text to count as markup.
        core = piece.strip()
        if not core:
            return piece
        before, _, after = piece.partition(core)
        if span.url:
            url = quote(span.url, safe="%/:?#=&+,;~@!$").replace("/@", "/%40")
            is_bare = self.link == PLAIN.link and core == span.url
            text = url if is_bare else self.link.format(self.text(core), url=self.escape_url(url))
        elif span.code and self.code != "{}":
            text = self.code.format(self.escape_code(self.silence(core)))
        else:
            text = self.text(core)
        pattern = self.bold if span.bold else self.italic if span.italic else "{}"
        return before + pattern.format(text) + after


PLAIN = Dialect(limit=10**9, bold="{}", italic="{}", code="{}", link="{} ({url})", fence=None)
