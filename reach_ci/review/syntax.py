"""Syntax trees from ast-grep, which is imported only when a text is parsed."""

import threading
from typing import TYPE_CHECKING

from reach_ci.git.file_types import base_name

if TYPE_CHECKING:
    from ast_grep_py import SgNode

LARGEST_PARSED = 1_000_000
_MOST_KEPT = 400_000  # Characters. Their trees take about 30 bytes for each.

_SUFFIXES = {
    "bash": "sh bash",
    "c": "c",
    "cpp": "h cc cpp cxx hh hpp hxx",
    "csharp": "cs",
    "css": "css",
    "dart": "dart",
    "elixir": "ex exs",
    "go": "go",
    "haskell": "hs",
    "hcl": "tf hcl",
    "java": "java",
    "javascript": "js jsx mjs cjs",
    "json": "json",
    "kotlin": "kt kts",
    "lua": "lua",
    "nix": "nix",
    "php": "php",
    "python": "py pyi pyw",
    "ruby": "rb rake",
    "rust": "rs",
    "scala": "scala",
    "solidity": "sol",
    "swift": "swift",
    "tsx": "tsx",
    "typescript": "ts mts cts",
    "yaml": "yaml yml",
}
GRAMMAR_NAMES = tuple(_SUFFIXES)
_GRAMMARS = {suffix: grammar for grammar, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def grammar_of(path: str) -> str:
    """ast-grep's name for the file's language; empty where it has none."""
    _, dot, suffix = base_name(path).rpartition(".")
    return _GRAMMARS.get(suffix, "") if dot else ""


class _Trees:
    """Several checks parse the same files in turn.

    The latest give way, or a change that is a little too large would find none of its files again.
    """

    def __init__(self) -> None:
        self._roots: dict[tuple[str, str], SgNode] = {}
        self._size = 0
        self._lock = threading.Lock()

    def root(self, grammar: str, text: str) -> "SgNode":
        from ast_grep_py import SgRoot

        with self._lock:
            if (grammar, text) not in self._roots:
                while self._roots and self._size + len(text) > _MOST_KEPT:
                    (_, dropped), _ = self._roots.popitem()
                    self._size -= len(dropped)
                self._roots[grammar, text] = SgRoot(text, grammar).root()
                self._size += len(text)
            return self._roots[grammar, text]


_trees = _Trees()


def parse(grammar: str, text: str) -> "SgNode | None":
    """None with no grammar, or past `LARGEST_PARSED` characters. A text with errors still gives a tree."""
    return _trees.root(grammar, text) if grammar and len(text) <= LARGEST_PARSED else None


def error_lines(grammar: str, text: str) -> list[int] | None:
    """The line of each syntax error; None if there is no telling.

    Sound files have some too, as with C's macros or new syntax, so compare two versions of a file.
    """
    if (root := parse(grammar, text)) is None:
        return None
    # A token that the parser had to make up, such as a closing brace, is an empty leaf.
    nodes = root.find_all(any=[{"kind": "ERROR"}, {"regex": r"\A\z"}])
    errors = (node for node in nodes if node.kind() == "ERROR" or (node.is_leaf() and node.parent()))
    return sorted(node.range().start.line + 1 for node in errors)
