"""`--format html`: one page that loads nothing and runs nothing."""

from html import escape

from markdown_it import MarkdownIt

from reach_ci.core.records import RunResult
from reach_ci.formats import markdown

_PAGE = """<!doctype html>
<html><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark }}
body {{ font: 16px/1.5 system-ui, sans-serif; max-width: 52rem; margin: 2rem auto; padding: 0 1rem }}
pre {{ background: #8881; padding: .6rem; overflow-x: auto }}
code {{ font-size: .9em; overflow-wrap: anywhere }}
table {{ border-collapse: collapse }}
th, td {{ border: 1px solid #8885; padding: .2rem .6rem }}
blockquote {{ border-left: 4px solid #c33; margin: 0; padding-left: 1rem }}
</style></head>
<body>
{body}</body></html>
"""


def inert_parser() -> MarkdownIt:
    """Markdown in which HTML stays text and an image is only a link."""
    return MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"]).disable("image")


def page(title: str, source: str) -> str:
    return _PAGE.format(title=escape(title), body=inert_parser().render(source))


def render(result: RunResult) -> str:
    return page(result.report.title if result.report else result.recipe, markdown.render(result))
