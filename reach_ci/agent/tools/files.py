"""Read, list and search. A file is masked whole before any part of it is looked at."""

from collections.abc import Iterator
from itertools import islice

from reach_ci.agent.tool import Tool
from reach_ci.agent.tools.tree import Tree
from reach_ci.calls.context import Context
from reach_ci.core.decoding import decode
from reach_ci.core.errors import ToolError
from reach_ci.git.file_types import is_binary, is_noise
from reach_ci.redaction.credentials import find_credentials
from reach_ci.redaction.redactor import Redactor

_READ_AT_ONCE = 10_000
_MOST_ENTRIES = 1000
_MOST_MATCHES = 60
_MATCH_LENGTH = 200
_BINARY_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".gif", ".webp", ".ico", ".pdf", ".zip", ".gz", ".tar", ".jar"),
    *(".bin", ".so", ".dll", ".exe", ".wasm", ".db", ".sqlite"),
)


def masked_lines(path: str, content: bytes, redactor: Redactor) -> list[str] | None:
    """None for a binary file."""
    text = decode(content).replace("\r\n", "\n").removesuffix("\n")
    # Text may hold a stray NUL, but not under the name of a picture or an archive.
    if is_binary(text) or is_noise(text[:8000]) or ("\0" in text and path.lower().endswith(_BINARY_SUFFIXES)):
        return None
    return redactor.mask(text, find_credentials(text, path)).split("\n")


def tools(tree: Tree) -> list[Tool]:
    def read_file(context: Context, path: str, start_line: int = 1) -> str:
        """Read a text file, with line numbers."""
        if (lines := masked_lines(path, tree.content(path), context.redactor)) is None:
            raise ToolError(f"{path} is not text")
        if start_line > len(lines):
            raise ToolError(f"{path} has only {len(lines)} lines")
        rows, room, start = [], _READ_AT_ONCE, max(start_line, 1)
        for number, line in enumerate(lines[start - 1 :], start):
            if room <= 0:
                rows.append(f"[The file has {len(lines):,} lines. For more, pass start_line={number}.]")
                break
            rows.append(f"{number}: {line}")
            room -= len(rows[-1]) + 1
        return "\n".join(rows)

    def list_directory(path: str = ".") -> str:
        entries = tree.entries(path)
        more = [f"[and {len(entries) - _MOST_ENTRIES:,} more]"] * (len(entries) > _MOST_ENTRIES)
        return "\n".join(entries[:_MOST_ENTRIES] + more) or "(empty)"

    def search_files(context: Context, text: str, path: str = ".") -> str:
        """Find the lines that hold this text, in any letter case. It is no pattern."""
        if not text.strip() or "\n" in text or "\0" in text:
            raise ToolError("give one line of text to look for")
        matches = list(islice(_matches(tree, text, path, context), _MOST_MATCHES + 1))
        matches[_MOST_MATCHES:] = ["[There are more; narrow the text or the path.]"] * (len(matches) > _MOST_MATCHES)
        return "\n".join(matches) or "No line holds that."

    return [
        Tool(func=read_file, read_only=True),
        Tool(func=list_directory, description=f"List a folder. You can read in {tree.where}.", read_only=True),
        Tool(func=search_files, read_only=True),
    ]


def _matches(tree: Tree, text: str, path: str, context: Context) -> Iterator[str]:
    """Matching masked lines keeps a search from spelling out a secret letter by letter."""
    for name, content in tree.holding(text, path, context.deadline):
        for number, line in enumerate(masked_lines(name, content, context.redactor) or (), 1):
            if (at := line.casefold().find(text.casefold())) >= 0:
                start = max(0, at - _MATCH_LENGTH // 2)
                yield f"{name}:{number}: {line[start : start + _MATCH_LENGTH].strip()}"
