"""Search the changed code for the mistakes of the tables."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from reach_ci.git.diff import FileDiff
from reach_ci.git.path_kinds import is_sample, is_test
from reach_ci.review import syntax
from reach_ci.review.checks import CheckedChange, Hit
from reach_ci.review.checks.changed_lines import DELIBERATE, first_within, new_numbers, written_files
from reach_ci.review.checks.languages import grammar_for
from reach_ci.review.checks.mistakes import (
    LONGEST_NODE,
    Mistake,
    Motif,
    Suspect,
    comparisons,
    concurrency,
    flow,
    infrastructure,
    injections,
    libraries,
    names,
    safeguards,
    shell,
)
from reach_ci.review.checks.mistakes.node_kinds import KINDS, kinds_of
from reach_ci.review.checks.mistakes.requests import from_request
from reach_ci.review.versions import Versions

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_TABLES = (injections, safeguards, comparisons, names, flow, concurrency, libraries, shell, infrastructure)
# A line gets one finding, so the worst come first.
MISTAKES = sorted((each for table in _TABLES for each in table.MISTAKES), key=lambda each: each.severity != "major")
_LONGEST_LINE = 2000
_LARGELY_NEW = 12  # One line in so many.
_PAGE = (
    r"(?s)(?:\A|\?>).*?(?:<\?(?:php|=)|\Z)"
    r"""|(?P<kept>"(?:\\.|[^"\\])*+"?|'(?:\\.|[^'\\])*+'?|//(?:(?!\?>)[^\n])*+|/\*.*?(?:\*/|\Z))"""
)


def check(subject: CheckedChange) -> Iterator[Hit]:
    # Tests do wrong things to see them fail, and samples cut corners.
    files = written_files(
        subject, lambda file: grammar_for(file) in KINDS and not (is_test(file.path) or is_sample(file.path))
    )
    suspected = {file.path: shapes for file in files if (shapes := _suspected(file))}
    for versions in subject.versions.read([file for file in files if file.path in suspected]):
        hits: dict[int | None, Hit] = {}
        for hit in _search(versions, suspected[versions.diff.path], subject):
            hits.setdefault(hit.line, hit)
        yield from hits.values()


def _suspected(file: FileDiff) -> list[tuple[Mistake, Motif]]:
    added = "\n".join(row[1:] for hunk in file.hunks for row in hunk.rows if row[0] == "+").lower()
    words = " ".join(set(added.split()))
    return [
        (mistake, shape)
        for mistake, cues, shapes in _possible_in(grammar_for(file))
        if any(map(words.__contains__, cues))
        for shape in shapes
    ]


@cache
def _possible_in(grammar: str) -> list[tuple[Mistake, list[str], list[Motif]]]:
    return [
        (mistake, mistake.cues.split(), shapes)
        for mistake in MISTAKES
        if (shapes := [shape for shape in mistake.shapes if grammar in shape.grammars.split()])
    ]


class _Players:
    """The changed nodes that play one role."""

    def __init__(self, nodes: "list[SgNode]") -> None:
        self._nodes = nodes
        self._texts = [node.text()[:LONGEST_NODE] for node in nodes]
        self._small = [text.lower() for text in self._texts]
        self._all = "\n".join(self._small)
        self._cued: dict[str, list[int]] = {}

    def matching(self, shape: Motif, cues: str) -> "Iterator[tuple[SgNode, re.Match[str]]]":
        """Compiling a pattern costs more than all else in a small review, so it waits for a node with a cue."""
        if cues not in self._cued:
            present = filter(self._all.__contains__, cues.split())
            self._cued[cues] = sorted({at for cue in present for at, small in enumerate(self._small) if cue in small})
        for index in self._cued[cues]:
            if found := shape.pattern.match(self._texts[index]):
                yield self._nodes[index], found


def _search(versions: Versions, suspected: list[tuple[Mistake, Motif]], subject: CheckedChange) -> Iterator[Hit]:
    file, grammar, rows = versions.diff, grammar_for(versions.diff), ["", *versions.after.split("\n")]
    code = _without_html(versions.after) if grammar == "php" and "?>" in versions.after else versions.after
    root = syntax.parse(grammar, code) if max(map(len, rows)) <= _LONGEST_LINE else None
    if root is None:
        subject.versions.unavailable.add(file.path)
        return
    new, memo = new_numbers(file), dict[Any, Any]()
    old = cache(lambda: " ".join((versions.before or "").split()))
    by_kind = _changed_nodes(root, {kind for _, shape in suspected for kind in kinds_of(grammar, shape.role)}, new)

    @cache
    def playing(role: str) -> _Players:
        return _Players([node for kind in kinds_of(grammar, role) for node in by_kind[kind]])

    for mistake, shape in suspected:
        subject.context.deadline.check()
        reads_on = from_request in shape.conditions
        for node, found in playing(shape.role).matching(shape, mistake.cues):
            start = node.range().start.line + 1
            first = (
                start + found.string.count("\n", 0, max(found.start("at"), 0)) if "at" in found.re.groupindex else start
            )
            line = first_within(new, first, node.range().end.line + 1 if reads_on else start + found[0].count("\n"))
            # An edit further down a long node did not make the mistake.
            is_old = line != first and not reads_on and " ".join(found[0].split()) in old()
            if not line or is_old:
                continue
            subject.context.deadline.check()
            suspect = Suspect(node, found, grammar, versions.after, new, memo)
            is_mistaken = all(holds(suspect) for holds in shape.conditions)
            if is_mistaken and not re.search(DELIBERATE, rows[first - 1] + rows[first]):
                title = shape.title.format(found["it"]) if shape.title else mistake.title
                yield Hit(f"mistake/{mistake.name}", mistake.severity, file.path, line, title, mistake.body)


def _without_html(page: str) -> str:
    """The grammar reads only PHP, so the page around it is blanked. Every character keeps its place."""

    def blanked(found: re.Match[str]) -> str:
        if found["kept"]:
            return found[0]
        blank = re.sub(".", " ", found[0])
        return f";{blank[1:]}" if found[0].startswith("?>") else blank

    return re.sub(_PAGE, blanked, page)


def _changed_nodes(root: "SgNode", kinds: set[str], new: list[int]) -> "dict[str, list[SgNode]]":
    """Only branches that hold a new line are entered, so a small change to a large file stays cheap.

    One that is largely new is left to ast-grep, which walks it many times faster.
    """
    by_kind: dict[str, list[SgNode]] = {kind: [] for kind in kinds}
    rules: list[Any] = [{"kind": kind} for kind in kinds]

    def lines_of(node: "SgNode") -> tuple[int, int]:
        """How many it has that are new, and how many in all."""
        span = node.range()
        first, last = span.start.line + 1, span.end.line + 1
        return bisect_right(new, last) - bisect_left(new, first), last - first + 1

    waiting = [root] if kinds else []
    while waiting:
        node = waiting.pop()
        new_lines, lines = lines_of(node)
        if new_lines * _LARGELY_NEW >= lines:
            for each in node.find_all(any=rules):
                if new_lines == lines or lines_of(each)[0]:
                    by_kind[each.kind()].append(each)
        elif new_lines:
            if node.kind() in kinds and node.is_named():
                by_kind[node.kind()].append(node)
            waiting += reversed(node.children())
    return by_kind
