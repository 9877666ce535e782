"""Templates in recipes. Values are data: what a template puts out is never rendered again."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from reach_ci.core.document import KeyPath
from reach_ci.core.values import MISSING, TemplateError, child, joined, to_text, why_missing
from reach_ci.engine.templates.protocol import Piece, Scope, Template, why_unset

_PATH = re.compile(r"\{\{\s*([A-Za-z_][A-Za-z0-9_]*(?:\.(?:[A-Za-z_][A-Za-z0-9_]*|[0-9]{1,18}))*)\s*\}\}")
_JINJA_WORDS = frozenset({"true", "false", "none", "True", "False", "None"})


def has_template(text: str) -> bool:
    return "{{" in text or "{%" in text


@lru_cache(maxsize=1024)
def compile_template(source: str) -> Template:
    """Plain paths, which most templates are, need no Jinja2: importing it costs more than a short run does."""
    parts = _PATH.split(source)
    if any(map(has_template, parts[::2])) or not _JINJA_WORDS.isdisjoint(parts[1::2]):
        from reach_ci.engine.templates.jinja import JinjaTemplate

        return JinjaTemplate(source)
    return _PathTemplate(parts)


class _PathTemplate:
    def __init__(self, parts: list[str]) -> None:
        self._parts = parts
        self.names = {path.partition(".")[0]: True for path in parts[1::2]}
        self.is_lone = len(parts) == 3 and not (parts[0] + parts[2]).strip("\n")

    def pieces(self, scope: Scope) -> Iterator[Piece]:
        for index, part in enumerate(self._parts):
            yield Piece(to_text(_follow(part, scope)), True) if index % 2 else Piece(part, False)

    def value(self, scope: Scope) -> Any:
        return _follow(self._parts[1], scope) if self.is_lone else joined(text for text, _ in self.pieces(scope))


def _follow(path: str, scope: Scope) -> Any:
    name, *keys = path.split(".")
    if name not in scope:
        raise TemplateError(f"{{{{ {path} }}}}: {why_unset(name)}")
    value = scope[name]
    for key in keys:
        holder, value = value, child(value, int(key) if key.isdigit() else key)
        if value is MISSING:
            raise TemplateError(f"{{{{ {path} }}}}: {why_missing(holder, key)}")
    return value


class TemplateTree:
    """Nested data with templates in its texts, compiled once."""

    def __init__(self, data: Any, path: KeyPath, on_fault: Callable[[KeyPath, str], None]) -> None:
        self.templates: dict[KeyPath, Template] = {}
        self._on_fault = on_fault
        self._tree = self._compile(data, path)

    def _compile(self, data: Any, path: KeyPath) -> Callable[[Scope], Any]:
        if isinstance(data, dict):
            entries = {key: self._compile(value, (*path, key)) for key, value in data.items()}
            return lambda scope: {key: entry(scope) for key, entry in entries.items()}
        if isinstance(data, list):
            items = [self._compile(item, (*path, index)) for index, item in enumerate(data)]
            return lambda scope: [item(scope) for item in items]
        if isinstance(data, str) and has_template(data):
            try:
                template = self.templates[path] = compile_template(data)
                return template.value
            except TemplateError as error:
                self._on_fault(path, str(error))
        return lambda _: data

    def render(self, scope: Scope) -> Any:
        return self._tree(scope)
