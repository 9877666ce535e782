"""What a reader sees of a message, in each chat service's markup."""

import html
import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

from markdown_it import MarkdownIt


@dataclass
class Seen:
    text: str = ""
    bold: list = field(default_factory=list)
    code: list = field(default_factory=list)
    links: list = field(default_factory=list)


class BadMarkup(Exception):
    pass


def plain(source):
    return Seen(source)


def markdown(source, *, without=(), entities=True):
    """CommonMark less the rules in `without`. Tags stay text."""
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    parser.disable([*without, *([] if entities else ["entity"])])
    seen = Seen()
    for block in parser.parse(source):
        if block.type in ("fence", "code_block"):
            seen.code.append(block.content.rstrip("\n"))
            seen.text += block.content
        elif block.type == "inline":
            starts = []
            for token in block.children:
                if token.nesting == 1:
                    starts.append((len(seen.text), token.attrs.get("href")))
                elif token.nesting == -1:
                    start, url = starts.pop()
                    if token.tag == "a":
                        seen.links.append((seen.text[start:], url))
                    elif token.tag == "strong":
                        seen.bold.append(seen.text[start:])
                elif token.type == "code_inline":
                    seen.code.append(token.content)
                seen.text += "\n" if token.type.endswith("break") else token.content
            seen.text += "\n"
    return seen


_STARRED = re.compile(
    r"```\n?(?P<block>(?s:.+?))\n?```|`(?P<code>[^`\n]+)`|<(?P<url>(?:https?|mailto):[^|>\s]+)(?:\|(?P<label>[^>]*))?>"
    r"|(?<![^\s(*_~>])(?P<mark>[*_~])(?=[^\s\u200b])(?P<inner>(?:`[^`\n]+`|[^`\n])+?)(?<=\S)(?P=mark)(?![^\s.,:;!?)*_~])"
)


def starred(source, *, entities):
    """Slack's mrkdwn and Google Chat's likeness of it. Neither has backslash escapes."""
    seen = Seen()

    def decode(text):
        return re.sub("&(amp|lt|gt);", lambda found: html.unescape(found[0]), text) if entities else text

    def show(found):
        if found["url"]:
            seen.links.append((decode(found["label"] or found["url"]), decode(found["url"])))
            return found["label"] or found["url"]
        if not found["mark"]:
            seen.code.append(decode(found["block"] or found["code"]))
            return found["block"] or found["code"]
        inner = _STARRED.sub(show, found["inner"])
        if found["mark"] == "*":
            seen.bold.append(decode(inner))
        return inner

    seen.text = decode(_STARRED.sub(show, source))
    return seen


class _TelegramHtml(HTMLParser):
    TAGS = frozenset({"b", "strong", "i", "em", "u", "ins", "s", "strike", "del", "a", "code", "pre", "blockquote"})

    def __init__(self):
        super().__init__()
        self.seen, self.open = Seen(), []

    def handle_starttag(self, tag, attrs):
        if tag not in self.TAGS:
            raise BadMarkup(f'Unsupported start tag "{tag}"')
        self.open.append((tag, len(self.seen.text), dict(attrs).get("href")))

    def handle_endtag(self, tag):
        if not self.open or self.open[-1][0] != tag:
            raise BadMarkup(f'Unmatched end tag "{tag}"')
        _, start, url = self.open.pop()
        inner = self.seen.text[start:]
        if tag == "a":
            self.seen.links.append((inner, url))
        elif tag in ("b", "strong"):
            self.seen.bold.append(inner)
        elif tag in ("code", "pre"):
            self.seen.code.append(inner.rstrip("\n"))

    def handle_data(self, data):
        self.seen.text += data


def telegram_html(source):
    if re.search(r"[<>]|&(?!(lt|gt|amp|quot|#\d+|#x[0-9a-f]+);)", re.sub(r'</?[a-z]+( \w+="[^"<>]*")?>', "", source)):
        raise BadMarkup("Unescaped character")
    parser = _TelegramHtml()
    parser.feed(source)
    parser.close()
    if parser.open:
        raise BadMarkup("Can't find end tag")
    return parser.seen
