"""What a forge does on reading Markdown: notify people and, on GitLab, run commands."""

import re
from html.parser import HTMLParser

from markdown_it import MarkdownIt

MARKDOWN = MarkdownIt("commonmark").enable("table")
MENTION = re.compile(r"(?<![\w/])@(\w(?:[\w./-]*\w)?)", re.ASCII)
# Any word counts, since each release adds commands.
COMMAND = re.compile(r"/[a-z_]+(\s.*)?", re.IGNORECASE)
OLD_FENCE = re.compile(r"^```.+?\n```$", re.MULTILINE | re.DOTALL)


class _Prose(HTMLParser):
    def __init__(self):
        super().__init__()
        self.code_depth = 0
        self.pieces = []

    def handle_starttag(self, tag, _):
        self.code_depth += tag in ("code", "pre")

    def handle_endtag(self, tag):
        self.code_depth = max(0, self.code_depth - (tag in ("code", "pre")))

    def handle_data(self, data):
        if not self.code_depth:
            self.pieces.append(data)


def mentioned(text):
    """Names are sought in the rendered page, so neither a backslash nor an entity hides one."""
    if not re.search("@|&#|&commat;", text):
        return []
    prose = _Prose()
    prose.feed(MARKDOWN.render(text))
    prose.close()
    return list(dict.fromkeys(MENTION.findall(" ".join(prose.pieces))))


def split_quick_actions(text):
    """The text GitLab would store, and the command lines that an old or a recent release would run."""
    text = text.replace("\r", "")
    lines = text.split("\n")
    candidates = {number for number, line in enumerate(lines) if COMMAND.fullmatch(line)}
    if not candidates:
        return text.rstrip(), []
    unfenced = OLD_FENCE.sub(lambda fence: "\n" * fence[0].count("\n"), text).split("\n")
    seen_by_old = {number for number, line in enumerate(unfenced) if line}
    paragraphs = [token.map for token in MARKDOWN.parse(text) if token.type == "paragraph_open" and token.level == 0]
    seen_by_recent = {number for span in paragraphs for number in range(*span)}
    commands = candidates & (seen_by_old | seen_by_recent)
    kept = "\n".join(line for number, line in enumerate(lines) if number not in commands)
    return kept.rstrip(), [lines[number].rstrip() for number in sorted(commands)]
