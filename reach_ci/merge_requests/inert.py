"""Make Markdown safe to post: it runs no quick action, notifies nobody, loads no image and holds no HTML."""

import re

from reach_ci.core.markup import visible
from reach_ci.forges import marker

# A forge looks for mentions in the rendered page, where a backslash or an entity has already gone.
_BREAK = "\u200b"
_ACTS_ANYWHERE = rf"(?m)^(?=/[A-Za-z])|<(?={re.escape(marker.START[1:])})"
_ACTS_OUTSIDE_CODE = (
    r"(?mi)(?<![a-z0-9])@(?=[^\s\u200b])|!(?=\[)|<(?=[a-z/!?])|&(?=#|commat)|^[ \t]+(?=/[a-z])"
    # GitLab's own block syntax could end a fence early, and these words close or reopen an issue on merge.
    r"|>(?=>>[ \t]*$)|\$(?=\$)|\b(?:clos|fix|resolv|implement|reopen)\w{0,4}:? +[\w/.-]{0,100}[#!](?=\d)"
)


def inert(markdown: str) -> str:
    """Fenced code is kept exact, for copying, except where an old GitLab would still act on it."""
    text = re.sub(_ACTS_ANYWHERE, rf"\g<0>{_BREAK}", visible(markdown))
    broken = re.sub(_ACTS_OUTSIDE_CODE, rf"\g<0>{_BREAK}", text)
    if broken == text or not ("```" in text or "~~~" in text):
        return broken
    from markdown_it import MarkdownIt

    lines, exact = broken.split("\n"), text.split("\n")
    for token in MarkdownIt("commonmark").enable("table").disable("inline").parse(broken):
        if token.type == "fence" and token.map:
            inside = slice(token.map[0] + 1, token.map[0] + 1 + token.content.count("\n"))
            lines[inside] = exact[inside]
    return "\n".join(lines)


def can_be_applied(suggestion: str) -> bool:
    """A one-click suggestion must stay exact, so one that would need changing is shown as plain code."""
    return "```" not in suggestion and visible(suggestion) == suggestion and not re.search(_ACTS_ANYWHERE, suggestion)
