"""From a template to a response that can load nothing and run nothing."""

import json
import time
from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from typing import Any

from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from reach_ci import __version__
from reach_ci.core.durations import rough_duration
from reach_ci.core.markup import visible
from reach_ci.core.text import byte_size, clip, count
from reach_ci.formats.html import fragment
from reach_ci.server.dashboard import times

_FOLDER = Path(__file__).parent / "templates"
# The style sheet is part of each page, so that the sign-in page needs no second address without a token.
_STYLE = (_FOLDER / "style.css").read_text(encoding="utf-8")
_POLICY = (
    f"default-src 'none'; style-src 'sha256-{b64encode(sha256(_STYLE.encode()).digest()).decode()}'; img-src data:;"
    " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-store",
    # With no-referrer, a browser would post our own forms with the Origin "null".
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# Parsing takes up to a few milliseconds for a thousand characters.
_LONGEST_MARKDOWN = 20_000


def _markdown(source: str) -> Markup:
    if len(source) > _LONGEST_MARKDOWN:
        return Markup("<pre>{}</pre>").format(visible(source))
    return Markup(fragment(visible(source)))


def _shown(value: object) -> object:
    return visible(value) if type(value) is str else value


_templates = Environment(
    loader=FileSystemLoader(_FOLDER),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_shown,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals |= {"style": Markup(_STYLE), "version": __version__, "now": time.time, "zone": times.zone}
_templates.filters |= {
    "ago": times.ago,
    "bytes": byte_size,
    "clip": clip,
    "clock": times.clock,
    "counted": count,
    "duration": times.brief,
    "gist": lambda text: clip(" ".join(text.split()), 240),
    "iso": times.iso,
    "json": lambda value: json.dumps(value, ensure_ascii=False, indent=2),
    "json_line": lambda value: json.dumps(value, ensure_ascii=False),
    "markdown": _markdown,
    "number": "{:,}".format,
    "span": rough_duration,
}


def render(template: str, values: dict[str, Any], status: int = 200) -> HTMLResponse:
    text = _templates.get_template(template).render(values)
    return HTMLResponse(text.encode(errors="backslashreplace"), status, _HEADERS)
