"""The functions, types and constants that a file defines, and the lines of each."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from reach_ci.git.file_types import language_of
from reach_ci.review import syntax
from reach_ci.review.signatures import defined_name

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_C_TYPES = "struct_specifier enum_specifier union_specifier type_definition preproc_def preproc_function_def"
_SCRIPT = "function_declaration generator_function_declaration method_definition arrow_function function_expression"
_TYPED = "class_declaration interface_declaration enum_declaration"
# By grammar, the kinds of node that are functions, and those that define something else.
_KINDS = {
    "bash": ("function_definition", ""),
    "c": ("function_definition", _C_TYPES),
    "cpp": ("function_definition", f"{_C_TYPES} class_specifier"),
    "csharp": ("method_declaration constructor_declaration property_declaration", f"{_TYPED} struct_declaration"),
    "dart": ("function_declaration method_declaration", "class_declaration enum_declaration"),
    "go": ("function_declaration method_declaration", "type_spec"),
    "java": ("method_declaration constructor_declaration", f"{_TYPED} record_declaration"),
    "javascript": (_SCRIPT, "class_declaration"),
    "kotlin": ("function_declaration", "class_declaration object_declaration"),
    "lua": ("function_declaration function_definition", ""),
    "php": ("function_definition method_declaration", f"{_TYPED} trait_declaration"),
    "python": ("function_definition", "class_definition"),
    "ruby": ("method singleton_method", "class module"),
    "rust": ("function_item", "struct_item enum_item trait_item type_item const_item macro_definition"),
    "scala": ("function_definition", "class_definition object_definition trait_definition"),
    "solidity": ("function_definition", "struct_declaration enum_declaration"),
    "swift": ("function_declaration init_declaration", "class_declaration protocol_declaration"),
    "tsx": (_SCRIPT, f"{_TYPED} type_alias_declaration"),
    "typescript": (_SCRIPT, f"{_TYPED} type_alias_declaration"),
}
# Past this, a function that holds others is a module in all but name.
_LONGEST_OUTER = 80
_OPENS_FOR_GIT = re.compile(r"[A-Za-z_$]")


class CodeDefinition(NamedTuple):
    name: str
    start: int
    end: int
    is_function: bool = True

    @property
    def numbers(self) -> range:
        return range(self.start, self.end + 1)


class Outline:
    def __init__(self, path: str, text: str) -> None:
        lines = text.split("\n")
        self.definitions = sorted(_definitions(path, text, lines), key=lambda each: (each.start, -each.end))
        self._owners: list[CodeDefinition | None] = [None] * (len(lines) + 2)
        for each in (each for each in self.definitions if each.is_function):
            outer = self._owners[each.start]
            if not outer or outer.end < each.end or _gives_way(outer, each):
                self._owners[each.start : each.end + 1] = [each] * len(each.numbers)

    def function_at(self, line: int) -> CodeDefinition | None:
        return self._owners[line] if 0 < line < len(self._owners) else None

    def named(self, name: str) -> list[CodeDefinition]:
        return [each for each in self.definitions if each.name == name]


def _gives_way(outer: CodeDefinition, inner: CodeDefinition) -> bool:
    if not outer.name:
        return len(inner.numbers) > 5
    return bool(inner.name) and len(outer.numbers) > _LONGEST_OUTER


def _definitions(path: str, text: str, lines: list[str]) -> Iterator[CodeDefinition]:
    grammar = syntax.grammar_of(path)
    if grammar == "javascript" and "@flow" in text[:2000]:
        grammar = "tsx"  # The nearest thing to Flow's annotations.
    root = syntax.parse(grammar, text) if grammar in _KINDS else None
    if root is None:
        yield from _as_git_sees_them(lines) if language_of(path) not in ("prose", "json", "toml") else ()
        return
    functions, others = (kinds.split() for kinds in _KINDS[grammar])
    found = [
        _definition(node, node.kind() in functions)
        for node in root.find_all(any=[{"kind": kind} for kind in functions + others])
        if not node.kind().endswith("_specifier") or node.field("body")
    ]
    if grammar in ("c", "cpp"):
        # A conditional in the middle of a statement makes the grammar lose a function, or run on past its end.
        by_braces = {each.start: each for each in _as_git_sees_them(lines) if _is_c_function(each, lines)}
        found = [each for each in found if not (each.is_function and each.start in by_braces)]
        found += by_braces.values()
    yield from found


def _definition(node: "SgNode", is_function: bool) -> CodeDefinition:
    parent = node.parent()
    span = (parent if parent and parent.kind() == "decorated_definition" else node).range()
    return CodeDefinition(_name(node), span.start.line + 1, span.end.line + (span.end.column > 0), is_function)


def _name(node: "SgNode") -> str:
    if node.kind() in ("arrow_function", "function_expression") and (parent := node.parent()):
        named = parent.field("name") or parent.field("key") or parent.field("property") or parent.field("left")
    elif not (named := node.field("name")):
        while inner := (named or node).field("declarator"):
            named = inner
        named = named or next((child for child in node.children() if child.kind().endswith("identifier")), None)
    words = re.findall(r"\w+", named.text()[:200]) if named else []
    return words[-1] if words else ""


def _as_git_sees_them(lines: Sequence[str]) -> Iterator[CodeDefinition]:
    """Git's rule for a function's context: from a line that starts with a letter to the next such line."""
    starts = [at for at, line in enumerate(lines) if _OPENS_FOR_GIT.match(line)]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        end = next((at + 1 for at in range(start, end) if lines[at].startswith("}")), end)
        while not lines[end - 1].strip():
            end -= 1
        if end - start > 1:
            yield CodeDefinition(defined_name(lines[start]), start + 1, end)


def _is_c_function(block: CodeDefinition, lines: Sequence[str]) -> bool:
    return bool(block.name) and "(" in lines[block.start - 1] and lines[block.end - 1].rstrip() == "}"
