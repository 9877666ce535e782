"""Which kind of file each check is for, and which languages none is for."""

import re
from collections.abc import Iterable

from reach_ci.git.diff import FileDiff
from reach_ci.git.file_types import base_name
from reach_ci.review.step_outputs import ChangedFile
from reach_ci.review.syntax import grammar_of

_SHELL_SHEBANG = r"#! *\S*(?:/|/env +)(?:ba|da)?sh\b"
_UNCHECKED = {
    "C": "c",
    "C or C++": "h",
    "C++": "cc cpp cxx hh hpp hxx",
    "Objective-C": "m mm",
    "CSS": "css scss sass less",
    "HTML": "html htm",
    "XML": "xml",
    "Vue": "vue",
    "Svelte": "svelte",
    "Windows batch": "bat cmd",
    "PowerShell": "ps1 psm1",
    "Groovy": "groovy gradle",
    "Clojure": "clj cljs cljc",
    "Erlang": "erl hrl",
    "F#": "fs fsx",
    "Fortran": "f90 f95",
    "GraphQL": "graphql gql",
    "Haskell": "hs",
    "Julia": "jl",
    "Nix": "nix",
    "OCaml": "ml mli",
    "Perl": "pl pm",
    "Protocol Buffers": "proto",
    "R": "r",
    "Solidity": "sol",
    "Visual Basic": "vb",
    "Zig": "zig",
    "fish": "fish",
    "zsh": "zsh",
}


def grammar_for(file: FileDiff) -> str:
    """A script with no suffix is known by its first line, where the diff shows that."""
    rows = file.hunks[0].rows if file.hunks and file.hunks[0].new_start == 1 else []
    top = next((row[1:] for row in rows if row[0] != "-"), "")
    by_name = grammar_of(file.path)
    if not top.startswith("#!") or by_name not in ("", "bash"):
        return by_name
    return "bash" if re.match(_SHELL_SHEBANG, top[:200]) and (by_name or "." not in base_name(file.path)) else ""


def is_workflow(path: str) -> bool:
    return path.startswith((".github/workflows/", ".gitea/workflows/", ".forgejo/workflows/")) and _is_yaml(path)


def is_action(path: str) -> bool:
    return base_name(path) in ("action.yml", "action.yaml")


def _is_yaml(path: str) -> bool:
    return grammar_of(path) == "yaml"


def is_dockerfile(path: str) -> bool:
    first, *rest = base_name(path).split(".")
    if rest and rest[-1] in ("dockerfile", "containerfile"):
        return True
    is_about_one = grammar_of(path) or {"dockerignore", "md", "txt", "j2", "in", "tmpl", "template", "erb"} & set(rest)
    return first in ("dockerfile", "containerfile") and not is_about_one


def is_migration(path: str) -> bool:
    """SQL that runs against data that exists. Undoing one is meant to destroy."""
    if not path.lower().endswith(".sql") or re.search(r"(?i)(?:^|[/._-])(?:down|undo|rollback|revert)[/._-]", path):
        return False
    return bool(re.search(r"(?i)migrat|changelog|(?:^|/)(?:V\d[\d._]*__|\d+[_-])[^/]*$", path))


def unchecked_languages(files: Iterable[ChangedFile]) -> dict[str, str]:
    """By path, a note for the report, so that no findings is not taken for sound code."""
    names = {suffix: name for name, suffixes in _UNCHECKED.items() for suffix in suffixes.split()}
    notes = {}
    for file in files:
        _, dot, suffix = base_name(file.path).rpartition(".")
        name = "SQL outside migrations" if suffix == "sql" and not is_migration(file.path) else names.get(suffix)
        if dot and name and file.treatment == "source" and file.diff.status != "deleted":
            notes[file.path] = f"no checks for {name}, except those for any text"
    return notes
