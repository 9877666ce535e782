"""A place in a recipe file: where faults are reported and templates are compiled."""

from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from reach_ci.core.document import Document, KeyPath
from reach_ci.core.spelt_number import spelt
from reach_ci.engine.recipe.sources import Sources
from reach_ci.engine.templates.protocol import Template
from reach_ci.engine.templates.template import TemplateTree, has_template


class Reference(NamedTuple):
    """A name that a template reads."""

    name: str
    required: bool
    path: KeyPath


class Origin(Struct, frozen=True):
    """`callers` are the recipe files that led to this one, which is the last."""

    callers: tuple[Path, ...]
    python_path: tuple[Path, ...]
    sources: Sources

    @property
    def folder(self) -> Path:
        return self.callers[-1].parent


class Site:
    def __init__(self, document: Document, path: KeyPath, origin: Origin) -> None:
        self.document = document
        self.path = path
        self.origin = origin
        self.references: list[Reference] = []

    def at(self, *keys: str | int) -> "Site":
        """A place below this one. What its templates read counts for this one too."""
        below = Site(self.document, (*self.path, *keys), self.origin)
        below.references = self.references
        return below

    def fault(self, message: str) -> None:
        self.document.fault(self.path, message)

    def warn(self, message: str) -> None:
        self.document.warnings.append(self.document.fault_at(self.path, message))

    def require(self, value: object, example: str) -> None:
        # A value that was there but wrong has its fault already.
        if not value and self.document.faulty_paths.isdisjoint([self.path, self.path[:-1]]):
            self.fault(f"is missing; add it, as in {self.path[-1]}: {example}")

    def compile(self, data: Any) -> TemplateTree:
        tree = TemplateTree(data, self.path, self.document.fault)
        for path, template in tree.templates.items():
            self.references += [Reference(name, required, path) for name, required in template.names.items()]
        return tree

    def template(self, text: str) -> Template | None:
        return self.compile(text).templates.get(self.path)

    def lone(self, data: Any, example: str) -> TemplateTree:
        """For a condition or a list, which text around the braces would turn into text."""
        tree = self.compile(data)
        template = tree.templates.get(self.path)
        if isinstance(data, str) and "{%" not in data and not (template.is_lone if template else has_template(data)):
            self.fault(f'must be one expression inside braces, as in "{{{{ {example} }}}}"')
        return tree

    def as_typed(self, data: Any) -> Any:
        """Numbers and booleans as the file spells them, for where they become text."""
        return self.document.respelt(data, self.path, lambda _, spelling: spelling)

    def with_spellings(self, data: Any) -> Any:
        """For where numbers may become text."""
        return self.document.respelt(data, self.path, spelt)
