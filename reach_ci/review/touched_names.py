"""The names whose definitions or other users bear on a file's change."""

import builtins
import keyword
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from reach_ci.git.diff import FileDiff
from reach_ci.review.code_base import CodeBase
from reach_ci.review.signatures import altered_definitions, defined_name, is_comment

_LINE_LENGTH = 300
_IMPORT_LINES = 150
_CALL = re.compile(r"\b(?:(\w++)\.)?([A-Za-z_]\w{3,}+)\(")
_IMPORTED = re.compile(r"""(?m)^(?:import (?:[\w.]*\.)?(\w++);?$|\t"(?:[\w./-]*/)?(\w++)"$|import (\w++) from)""")
_FIELD_SET = re.compile(r"(?:\.|->)([A-Za-z_]\w{3,}+) *+(?:[-+|&]?=(?!=)|\+\+|--)")
_FIELD_OR_CONSTANT = re.compile(r"(?:\.|->)([A-Za-z_]\w{3,}+)(?!\()|\b([A-Z][A-Z0-9]*+_[A-Z0-9_]++)\b(?!\()")
_CONSTANT_SET = re.compile(r"(?:#\s*define\s++|\b(?=\w++ *+=(?!=)))([A-Z][A-Z0-9_]{3,}+)\b")
# Words of the languages and their standard collections. A project's own `append` is seldom the one that is called.
_EVERYWHERE = frozenset(
    (
        *keyword.kwlist,
        *(name for kind in (builtins, str, list, dict, set) for name in dir(kind)),
        *("switch", "catch", "sizeof", "defined", "func", "function", "make", "push", "then", "main", "close"),
        *("write", "read", "String", "Error"),
    )
)


class Touched(NamedTuple):
    """`how`: the file newly calls it; it is gone, or its signature or its body changed; it is state that is set.

    `module` is the imported module that a call names, as in `strings.Split`.
    """

    name: str
    path: str
    how: Literal["calls", "gone", "signature", "body", "state"]
    module: str = ""


def touched_names(file: FileDiff, code: CodeBase | None) -> Iterator[Touched]:
    """With no `code`, only definitions that are gone or have another signature."""
    altered = altered_definitions(file)
    yield from (Touched(name, file.path, "signature" if is_kept else "gone") for name, is_kept in altered.items())
    if code is None:
        return
    changed = [line for line in file.lines() if line.sign != " " and line.text.strip() and not is_comment(line.text)]
    added, removed = ("\n".join(line.text[:_LINE_LENGTH] for line in changed if line.sign == sign) for sign in "+-")
    known = _EVERYWHERE | {name for _, name in _CALL.findall(removed)} | set(map(defined_name, added.split("\n")))
    calls = {name: owner for owner, name in _CALL.findall(added) if name not in known}
    top = "\n".join(code.lines_if_any(file.path)[:_IMPORT_LINES])
    modules = {"".join(groups) for groups in _IMPORTED.findall(top)}
    state = {*_FIELD_SET.findall(f"{added}\n{removed}"), *_CONSTANT_SET.findall(f"{added}\n{removed}")}
    # What the old code consulted and the new does not is often still set or tested somewhere.
    state |= {"".join(groups) for groups in _FIELD_OR_CONSTANT.findall(removed)} - set(re.findall(r"\w+", added))
    functions = (code.outline(file.path).function_at(line.new) for line in changed if file.status != "added")
    bodies = {each.name for each in functions if each and len(each.name) > 3}
    yield from (Touched(name, file.path, "calls", owner * (owner in modules)) for name, owner in calls.items())
    yield from (Touched(name, file.path, "state") for name in sorted(state - _EVERYWHERE))
    yield from (Touched(name, file.path, "body") for name in sorted(bodies - _EVERYWHERE - altered.keys()))
