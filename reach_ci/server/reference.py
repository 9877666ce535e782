"""The OpenAPI description as a page. It has no script and loads nothing, so it works where the internet does not."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastapi.responses import HTMLResponse

if TYPE_CHECKING:
    from jinja2 import Template

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; frame-ancestors 'none'"


@cache
def _template() -> "Template":
    from jinja2 import Environment

    source = Path(__file__).with_name("reference.html").read_text(encoding="utf-8")
    return Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(source)


def page(document: dict[str, Any]) -> HTMLResponse:
    return HTMLResponse(_template().render(api=document), headers={"Content-Security-Policy": _POLICY})
