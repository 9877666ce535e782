"""Search the changed code for the mistakes of the tables."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from reach_ci.git.diff import FileDiff
from reach_ci.git.path_kinds import is_sample, is_test
from reach_ci.review import syntax
from reach_ci.review.checks import CheckedChange, Hit
from reach_ci.review.checks.changed_lines import DELIBERATE, first_within, new_numbers, written_files
from reach_ci.review.checks.languages import grammar_for
from reach_ci.review.checks.mistakes import Mistake, Motif, logic, security, shell
from reach_ci.review.checks.mistakes.node_kinds import KINDS
from reach_ci.review.checks.mistakes.requests import is_from_request
from reach_ci.review.versions import Versions

if TYPE_CHECKING:
    from ast_grep_py import SgNode

MISTAKES = (*security.MISTAKES, *logic.MISTAKES, *shell.MISTAKES)
_LONGEST_NODE = 1500
_LONGEST_LINE = 2000
_LOOK_BACK = 4000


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
    grammar, text = grammar_for(file), file.text().lower() if file.added else ""
    cued = (mistake for mistake in MISTAKES if any(cue in text for cue in mistake.cues.split()))
    return [(mistake, shape) for mistake in cued for shape in mistake.shapes if grammar in shape.grammars.split()]


def _search(versions: Versions, suspected: list[tuple[Mistake, Motif]], subject: CheckedChange) -> Iterator[Hit]:
    file, grammar, rows = versions.diff, grammar_for(versions.diff), ["", *versions.after.split("\n")]
    root = syntax.parse(grammar, versions.after) if max(map(len, rows)) <= _LONGEST_LINE else None
    if root is None:
        subject.versions.unavailable.add(file.path)
        return
    new, old = new_numbers(file), " ".join((versions.before or "").split())

    @cache
    def changed_nodes(role: str) -> "list[SgNode]":
        kinds = KINDS[grammar].get(role, "").split()
        nodes = root.find_all(any=[{"kind": kind} for kind in kinds]) if kinds else []
        return [node for node in nodes if first_within(new, node.range().start.line + 1, node.range().end.line + 1)]

    for mistake, shape in suspected:
        for node in changed_nodes(shape.role):
            subject.context.deadline.check()
            text = node.text()[:_LONGEST_NODE]
            if not (found := re.match(shape.start, text, re.DOTALL)):
                continue
            start = node.range().start.line + 1
            first = start + text.count("\n", 0, found.start("at") if "at" in found.groupdict() else 0)
            last = node.range().end.line + 1 if shape.from_request else start + found[0].count("\n")
            line = first_within(new, first, last)
            # An edit further down a long node did not make the mistake.
            is_old = line != first and not shape.from_request and " ".join(found[0].split()) in old
            if not line or is_old or re.search(DELIBERATE, rows[first - 1] + rows[first]):
                continue
            if _is_meant(mistake, node, grammar, versions.after):
                continue
            if not shape.from_request or is_from_request(text[found.end() :], _earlier(node, grammar)):
                yield Hit(f"mistake/{mistake.name}", mistake.severity, file.path, line, mistake.title, mistake.body)


def _earlier(node: "SgNode", grammar: str) -> str:
    """The text before the node, from the start of the outermost function around it."""
    *inner, root = node.ancestors()
    functions = [each for each in inner if each.kind() in KINDS[grammar]["function"].split()]
    scope = functions[-1] if functions else root
    return scope.text()[: node.range().start.index - scope.range().start.index][-_LOOK_BACK:]


def _is_meant(mistake: Mistake, node: "SgNode", grammar: str, text: str) -> bool:
    """What the code around it makes safe."""
    if mistake.name == "tls-off":  # Behind a switch, or replaced by a check of the program's own.
        branches = KINDS[grammar].get("if", "").split()
        is_optional = any(each.kind() in branches for each in node.ancestors())
        return is_optional or bool(re.search(r"VerifyConnection|VerifyPeerCertificate|checkServerIdentity", text))
    if mistake.name == "sql-injection":  # A tagged template, or a call that makes parameters of what is filled in.
        parent = node.parent()
        is_tagged = node.kind() == "template_string" and parent is not None and parent.kind() == "call_expression"
        return is_tagged or any(
            re.match(r"[^(]*(?:Interpolated|FromSql\(|ExecuteSql(?:Async)?\()", each.text())
            for each in node.ancestors()[:3]
        )
    if mistake.name == "remove-root":  # The script gives the variable a value that cannot be empty, or checks it.
        name = re.findall(r"\$\{?(\w+)", node.text())[0]
        return bool(re.search(rf"""\b{name}=["']?[\w/.~]|\{{{name}:[?=-]|-[nzd] "?\$\{{?{name}\b""", text))
    return False
