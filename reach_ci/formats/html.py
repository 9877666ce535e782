"""`--format html`: one page that loads nothing and runs nothing."""

import re
from collections.abc import Sequence
from functools import cache
from html import escape

from markdown_it.token import Token

from reach_ci.core.markup import one_line
from reach_ci.core.records import RunResult
from reach_ci.formats import markdown
from reach_ci.formats.safe_markdown import inert_parser

_PAGE = """<!doctype html>
<html><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<meta name="color-scheme" content="light dark"></head>
<body><div style="{style}">
{body}</div></body></html>
"""

_TEXT = "font-family:system-ui,'Segoe UI',Helvetica,Arial,sans-serif;font-size:15px;line-height:1.5"
_CELL = "border-bottom:1px solid #bbb;padding:4px 8px;vertical-align:top"
_FRAME = f"{_TEXT};max-width:760px;margin:0 auto;padding:8px;overflow-wrap:break-word"
# Many mail clients drop a style sheet, so each tag carries its own. No colour is set that a dark theme would hide.
_STYLES = {
    "h2": "font-size:20px;line-height:1.3;margin:8px 0 16px",
    "h3": "font-size:17px;margin:24px 0 8px",
    "ul": "padding-left:20px",
    "pre": "background:rgba(128,128,128,.14);padding:8px;white-space:pre-wrap",
    "code": "font-family:Menlo,Consolas,monospace;font-size:13px",
    "table": "border-collapse:collapse;font-size:14px",
    "th": f"{_CELL};text-align:left",
    "td": _CELL,
    "blockquote": "border-left:4px solid #c33;margin:0;padding-left:12px",
}


def fragment(source: str) -> str:
    """For a page whose policy forbids styles in tags. A wide table scrolls in a frame that the keyboard can reach."""
    body = re.sub(r'<(t[hd]) style="text-align:(\w+)"', r'<\1 class="\2"', inert_parser().render(source))
    return body.replace("<table", '<div class="scrolls" tabindex="0"><table').replace("</table>", "</table></div>")


@cache
def _styled(tag: str, alignment: str | None) -> str:
    return f'<{tag} style="{";".join(filter(None, (_STYLES[tag], alignment)))}"'


def page(title: str, tokens: Sequence[Token]) -> str:
    parser = inert_parser()
    plain = parser.renderer.render(tokens, parser.options, {})
    # The text's own angle brackets are escaped, so only the renderer's tags match.
    body = re.sub(rf'<({"|".join(_STYLES)})\b(?: style="([^"]*)")?', lambda tag: _styled(tag[1], tag[2]), plain)
    # A wide table scrolls by itself, instead of shrinking the whole mail.
    body = body.replace("<table", '<div style="overflow-x:auto"><table').replace("</table>", "</table></div>")
    return _PAGE.format(title=escape(one_line(title)), style=_FRAME, body=body)


def render(result: RunResult) -> str:
    return page(result.report.title if result.report else result.recipe, inert_parser().parse(markdown.render(result)))
