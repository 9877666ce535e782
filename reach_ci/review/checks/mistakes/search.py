"""Search the changed code for the mistakes of the tables."""

import re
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
    return [
        (mistake, shape)
        for mistake, cues, shapes in _possible_in(grammar_for(file))
        if any(map(added.__contains__, cues))
        for shape in shapes
    ]


@cache
def _possible_in(grammar: str) -> list[tuple[Mistake, list[str], list[Motif]]]:
    return [
        (mistake, mistake.cues.split(), shapes)
        for mistake in MISTAKES
        if (shapes := [shape for shape in mistake.shapes if grammar in shape.grammars.split()])
    ]


def _search(versions: Versions, suspected: list[tuple[Mistake, Motif]], subject: CheckedChange) -> Iterator[Hit]:
    file, grammar, rows = versions.diff, grammar_for(versions.diff), ["", *versions.after.split("\n")]
    code = _without_html(versions.after) if grammar == "php" and "?>" in versions.after else versions.after
    root = syntax.parse(grammar, code) if max(map(len, rows)) <= _LONGEST_LINE else None
    if root is None:
        subject.versions.unavailable.add(file.path)
        return
    new, old, memo = new_numbers(file), " ".join((versions.before or "").split()), dict[Any, Any]()
    by_kind = _changed_nodes(root, {kind for _, shape in suspected for kind in kinds_of(grammar, shape.role)}, new)

    @cache
    def playing(role: str) -> "list[tuple[SgNode, str, str]]":
        texts = ((node, node.text()[:LONGEST_NODE]) for kind in kinds_of(grammar, role) for node in by_kind[kind])
        return [(node, text, text.lower()) for node, text in texts]

    @cache
    def cued(role: str, cues: str) -> "list[tuple[SgNode, str]]":
        """Compiling a pattern costs more than all else in a small review, so it waits for a node with a cue."""
        words = cues.split()
        return [(node, text) for node, text, small in playing(role) if any(map(small.__contains__, words))]

    for mistake, shape in suspected:
        for node, text in cued(shape.role, mistake.cues):
            subject.context.deadline.check()
            if not (found := shape.pattern.match(text)):
                continue
            start, reads_on = node.range().start.line + 1, from_request in shape.conditions
            first = start + text.count("\n", 0, max(found.start("at"), 0) if "at" in found.groupdict() else 0)
            line = first_within(new, first, node.range().end.line + 1 if reads_on else start + found[0].count("\n"))
            # An edit further down a long node did not make the mistake.
            is_old = line != first and not reads_on and " ".join(found[0].split()) in old
            if not line or is_old or re.search(DELIBERATE, rows[first - 1] + rows[first]):
                continue
            suspect = Suspect(node, found, grammar, versions.after, new, memo)
            if all(holds(suspect) for holds in shape.conditions):
                yield Hit(f"mistake/{mistake.name}", mistake.severity, file.path, line, mistake.title, mistake.body)


def _without_html(page: str) -> str:
    """The grammar reads only PHP, so the page around it is blanked. Every character keeps its place."""

    def blanked(found: re.Match[str]) -> str:
        if found["kept"]:
            return found[0]
        blank = re.sub(".", " ", found[0])
        return f";{blank[1:]}" if found[0].startswith("?>") else blank

    return re.sub(_PAGE, blanked, page)


def _changed_nodes(root: "SgNode", kinds: set[str], new: list[int]) -> "dict[str, list[SgNode]]":
    """Only branches that hold a new line are entered, so a small change to a large file stays cheap."""
    by_kind: dict[str, list[SgNode]] = {kind: [] for kind in kinds}
    waiting = [root]
    while waiting:
        node = waiting.pop()
        span = node.range()
        if first_within(new, span.start.line + 1, span.end.line + 1):
            if node.kind() in kinds and node.is_named():
                by_kind[node.kind()].append(node)
            waiting += reversed(node.children())
    return by_kind
