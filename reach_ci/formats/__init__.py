"""The output formats. Each is a module with `render(result: RunResult) -> str`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reach_ci.core.records import RunResult

FORMATS = {
    "text": "reach_ci.formats.text",
    "markdown": "reach_ci.formats.markdown",
    "json": "reach_ci.formats.json",
    "html": "reach_ci.formats.html",
    "sarif": "reach_ci.formats.sarif",
    "codequality": "reach_ci.formats.code_quality",
}
JSON_FORMATS = ("json", "sarif", "codequality")


def render(name: str, result: "RunResult") -> str:
    return str(import_module(FORMATS[name]).render(result))
