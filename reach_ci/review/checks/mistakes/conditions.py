"""What a motif can ask of the code around a node. In a pattern, `<it>` stands for the motif's group `it`."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import TYPE_CHECKING

from reach_ci.review.checks.changed_lines import first_within
from reach_ci.review.checks.mistakes import LONGEST_NODE, Condition, Suspect
from reach_ci.review.checks.mistakes.node_kinds import kinds_of

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_LOOK_BACK = 4000
_MOST_SIBLINGS = 60
# Where Kotlin and Ruby keep their statements, which have no node of their own.
_BODIES = ("statements", "body_statement", "block_body", "then", "else", "do", "program")
_DECLARES = r"(?:lexical|variable|var|const|let|field|property|local)_declaration|export_statement|_clause$"
_BINDS = r"param|pattern|identifier$|condition$|let_chain|resource|receiver|catch_declaration|primary_constructor"


def _search(pattern: str, text: str, suspect: Suspect) -> object:
    if "<it>" in pattern:
        pattern = pattern.replace("<it>", rf"(?<!\w){re.escape(suspect.found['it'])}(?!\w)")
    return re.search(pattern, text, re.DOTALL)


def no(condition: Condition) -> Condition:
    return lambda suspect: not condition(suspect)


def in_file(pattern: str) -> Condition:
    def holds(suspect: Suspect) -> object:
        key = (pattern, "<it>" in pattern and suspect.found["it"])
        if key not in suspect.memo:
            suspect.memo[key] = _search(pattern, suspect.source, suspect)
        return suspect.memo[key]

    return holds


def around(suspect: Suspect, role: str) -> "list[SgNode]":
    """From the nearest outwards."""
    kinds = kinds_of(suspect.grammar, role)
    return [each for each in suspect.node.ancestors() if each.kind() in kinds]


def inside(role: str, start: str = "") -> Condition:
    """The nearest node of that role around it starts so."""
    return lambda suspect: any(
        _search(rf"\A(?:{start})", each.text()[:LONGEST_NODE], suspect) for each in around(suspect, role)[:1]
    )


def within(role: str) -> Condition:
    """Like `inside`, with no function in between, which would run at another time."""

    def holds(suspect: Suspect) -> bool:
        kinds, functions = kinds_of(suspect.grammar, role), kinds_of(suspect.grammar, "function")
        return next((each.kind() for each in suspect.node.ancestors() if each.kind() in kinds + functions), "") in kinds

    return holds


def parent(start: str) -> Condition:
    """The parent's kind, a space and its text start so."""
    return lambda suspect: (node := suspect.node.parent()) and re.match(start, f"{node.kind()} {node.text()[:200]}")


def text_before(suspect: Suspect) -> str:
    """From the start of the outermost function around it."""
    functions, end = around(suspect, "function"), suspect.node.range().start.index
    return suspect.source[max(functions[-1].range().start.index if functions else 0, end - _LOOK_BACK) : end]


def earlier(pattern: str) -> Condition:
    return lambda suspect: _search(pattern, text_before(suspect), suspect)


def later(pattern: str) -> Condition:
    def holds(suspect: Suspect) -> object:
        functions = around(suspect, "function")
        end = functions[-1].range().end.index if functions else None
        return _search(pattern, suspect.source[suspect.node.range().end.index : end], suspect)

    return holds


def _siblings(node: "SgNode", *, backwards: bool = False) -> "Iterator[SgNode]":
    other: SgNode | None = node
    while other and (other := other.prev() if backwards else other.next()):
        if other.is_named() and not other.kind().endswith("comment"):
            yield other


def next_text(suspect: Suspect) -> str:
    return next((each.text() for each in _siblings(suspect.node)), "")


def followed_by(start: str) -> Condition:
    """The next sibling's kind, a space and its text start so."""
    return lambda suspect: any(
        _search(rf"\A(?:{start})", f"{each.kind()} {each.text()[:LONGEST_NODE]}", suspect)
        for each in islice(_siblings(suspect.node), 1)
    )


def discarded(suspect: Suspect) -> bool:
    """Nothing takes its value. In Kotlin, Ruby and Rust, a block's last expression is the block's value."""
    if not (holder := suspect.node.parent()):
        return False
    if suspect.grammar in ("kotlin", "ruby"):
        after = next(_siblings(suspect.node), None)
        return holder.kind() in _BODIES and after is not None and after.kind() not in ("rescue", "ensure", "else")
    above = holder.parent()
    return holder.kind() == "expression_statement" and not (above and above.kind() == "switch_rule")


def declaration_of(name: str, node: "SgNode") -> str:
    """The text of the nearest declaration or parameter in scope that names it; empty if none is in sight."""
    for level in (node, *node.ancestors()):
        for each in islice(_siblings(level, backwards=True), _MOST_SIBLINGS):
            if re.search(_DECLARES, each.kind()):
                texts = [each.text()[:300]]
            elif re.search(_BINDS, each.kind()):
                texts = [part.text()[:300] for part in each.children() or [each]]
            else:
                continue
            for text in texts:
                head = text if each.kind() == "lexical_declaration" and ",\n" in text else text.partition("=")[0]
                if name in re.findall(r"[\w$]+", head):
                    return text
    return ""


def declared(pattern: str, group: str = "it") -> Condition:
    """It holds, too, if the motif matched without that group."""

    def holds(suspect: Suspect) -> object:
        name = suspect.found[group]
        return not name or ((text := declaration_of(name, suspect.node)) and _search(pattern, text, suspect))

    return holds


def repeated(suspect: Suspect) -> bool:
    """A sibling has the same `it`. The later one is reported, unless only the earlier is new."""
    holder, place = suspect.node.parent(), suspect.node.range().start
    assert holder
    key = (suspect.found.re, suspect.node.kind(), holder.range().start.index, holder.range().end.index)
    if key not in suspect.memo:
        places = suspect.memo[key] = {}
        for each in holder.children():
            if each.kind() == suspect.node.kind() and (found := suspect.found.re.match(each.text()[:LONGEST_NODE])):
                places.setdefault(found["it"], []).append(each.range().start)
    first, *others = suspect.memo[key][suspect.found["it"]]
    return bool(others) and (first.index != place.index or not first_within(suspect.new, *[others[0].line + 1] * 2))


def tested_before(suspect: Suspect) -> bool:
    """An earlier branch of the same `if` has the same condition."""
    node, before = suspect.node, islice(_siblings(suspect.node, backwards=True), _MOST_SIBLINGS)
    chain = [node, *(each for each in before if each.kind() in ("elif_clause", "else_if_clause"))]
    while (holder := node.parent()) and not node.field("initializer") and len(chain) < _MOST_SIBLINGS:
        # What follows `else`, perhaps in a node that only wraps it.
        follows_else = (word := node.prev()) is not None and word.kind() == "else"
        if not (follows_else or node.kind().startswith(("els", "elif")) or holder.text() == node.text()):
            break
        chain.append(node := holder)
    tests = [test.text() for each in chain if (test := each.field("condition"))]
    return bool(tests) and tests[0] in tests[1:]


def is_async(suspect: Suspect) -> bool:
    """The file defines `it` just once, as an async function, or as an async method if the group `own` matched."""
    if "async" not in suspect.memo:
        suspect.memo["async"] = _async_functions(suspect) if "async" in suspect.source else {}
    is_method = suspect.memo["async"].get(suspect.found["it"])
    if is_method is None or (is_method != bool(suspect.found["own"]) and suspect.grammar != "csharp"):
        return False
    # A parameter or a variable of that name hides it.
    return is_method or "async" in (declaration_of(suspect.found["it"], suspect.node) or "async")


def _async_functions(suspect: Suspect) -> dict[str, bool | None]:
    """By name, whether it is a method; None if it is not async, or has a namesake."""
    functions: dict[str, bool | None] = {}
    kinds = kinds_of(suspect.grammar, "function")
    for each in suspect.node.get_root().root().find_all(any=[{"kind": kind} for kind in kinds]):
        holder = each.parent()
        name = each.field("name") or (holder and holder.kind() == "variable_declarator" and holder.field("name"))
        if name and holder:
            head = each.text()[:200]
            is_plain = holder.kind() != "decorated_definition" and re.match(
                r"[^(]*\basync\b(?! void"
                r"|(?: function)? ?\*)",
                head,
            )
            is_method = each.kind().startswith("method") or bool(re.match(r"[^(]*\(\s*(?:&(?:mut )?)?self\b", head))
            functions[name.text()] = is_method if is_plain and name.text() not in functions else None
    return functions


def parses(suspect: Suspect) -> bool:
    """Where the parser has stumbled, what it takes for the next statement may be the rest of this one."""
    if "parses" not in suspect.memo:
        suspect.memo["parses"] = not suspect.node.get_root().root().find(kind="ERROR")
    return bool(suspect.memo["parses"])


def preceded_by(start: str) -> Condition:
    """An earlier statement of the same function starts so, after its kind and a space."""

    def holds(suspect: Suspect) -> bool:
        functions = kinds_of(suspect.grammar, "function")
        levels = takewhile(lambda each: each.kind() not in functions, suspect.node.ancestors())
        before = (each for level in levels for each in islice(_siblings(level, backwards=True), _MOST_SIBLINGS))
        return any(re.match(start, f"{each.kind()} {each.text()[:LONGEST_NODE]}") for each in before)

    return holds


def any_of(*conditions: Condition) -> Condition:
    return lambda suspect: any(holds(suspect) for holds in conditions)
