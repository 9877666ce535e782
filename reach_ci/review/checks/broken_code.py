"""Syntax errors that the change adds to code.

Every grammar lags behind its language, so a parser's error proves nothing. It is believed only if it has an ordinary
cause: brackets that no longer pair up, or a slip whose repair makes the error go away.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from reach_ci.core.deadline import Deadline
from reach_ci.core.records import Severity
from reach_ci.git.diff import FileDiff
from reach_ci.git.path_kinds import is_sample
from reach_ci.review import syntax
from reach_ci.review.checks import CheckedChange, Hit
from reach_ci.review.checks.changed_lines import breakage, written_files
from reach_ci.review.checks.languages import grammar_for
from reach_ci.review.versions import Versions

# By grammar, what people forget at the end of a line. C and C++ are left out: macros hide their syntax.
FORGOTTEN = {
    "bash": ("\nfi", "\ndone", "\nesac", "; then", "; do"),
    "csharp": (";", ","),
    "dart": (";", ","),
    "elixir": ("\nend", " do", ","),
    "go": (",",),
    "hcl": (",",),
    "java": (";", ","),
    "javascript": (",",),
    "kotlin": (",",),
    "lua": ("\nend", " then", " do", ","),
    "php": (";", ","),
    "ruby": ("\nend", " do", ","),
    "rust": (";", ","),
    "scala": (),
    "swift": (",",),
    "tsx": (",",),
    "typescript": (",",),
}
# A slip within a line, its repair, and its name.
_SLIPS = (
    (r"([=+]|&&|\|\|)(?= *(?:[;,)}]|$))", r"\1 x", "an operator lacks its operand"),
    (r"(?<!\S)(,|:?=|&&|\|\||[+*]) +\1(?= )|(,),", r"\1\2", "a sign is doubled"),
    (r'^((?:[^"]*+"[^"]*+")*+[^"]*+"[^"]*?)([)\]};,{ ]*)$', r'\1"\2', "a string is not closed"),
    (r"^((?:[^']*+'[^']*+')*+[^']*+'[^']*?)([)\]};,{ ]*)$", r"\1'\2", "a string is not closed"),
    (r"""(["'\d]) +(?=["'\d])""", r"\1, ", "`,` is missing"),
    (r"^\s*(?:end|fi|done|esac)$", "", "a block is closed twice"),
)
_FUNCTIONS = [
    {"kind": kind} for kind in ("function_declaration", "function_expression", "arrow_function", "method_definition")
]
_STRAY_AWAIT = {
    "kind": "await_expression",
    "inside": {
        "any": _FUNCTIONS,
        "not": {"has": {"regex": "^async$"}},
        "stopBy": {"any": [*_FUNCTIONS, {"regex": r"^async\b"}]},
    },
}
# The list is sought, and not its item, because to count every node's siblings takes longer than the parse.
_OPEN_ENDED_LIST = {
    "any": [{"kind": "literal_value"}, {"kind": "argument_list"}],
    "regex": r"[^,\s]\s*\n\s*[})]\z",
    "has": {
        "nthChild": {"position": 1, "reverse": True},
        "not": {"any": [{"kind": "comment"}, {"precedes": {"regex": "^,$"}}]},
    },
}
# Errors that a grammar lets through: what the text must hold, a rule for what ends in one, and the cause.
_OVERLOOKED: dict[str, tuple[str, Any, str]] = {
    "go": ("", _OPEN_ENDED_LIST, "`,` is missing"),
    **dict.fromkeys(
        ("javascript", "typescript", "tsx"), ("await ", _STRAY_AWAIT, "`await` in a function that is not async")
    ),
}
_KEYWORDS = ("func", "function", "return", "class", "const", "import", "public", "private", "static", "while", "else")
_BRACKETS = ("{}", "()", "[]")
_LONGEST_LINE = 500
_MOST_REPARSED = 2_000_000  # Characters, for one file.
_MOST_REPAIRS = 300


class UnknownSyntax(Exception):
    """The parser finds errors that have no ordinary cause, or the file is too large for it."""


def check(subject: CheckedChange) -> Iterator[Hit]:
    for versions in subject.versions.read(written_files(subject, lambda file: grammar_for(file) in FORGOTTEN)):
        subject.context.deadline.check()
        try:
            yield from added_error(versions, subject.context.deadline)
        except UnknownSyntax:
            subject.versions.unavailable.add(versions.diff.path)


def added_error(versions: Versions, deadline: Deadline) -> list[Hit]:
    """The first one, if there is any."""
    file, grammar = versions.diff, grammar_for(versions.diff)
    errors = syntax.error_lines(grammar, versions.after)
    if errors == []:
        return _overlooked(grammar, versions)
    if "\n<<<<<<< " in f"\n{versions.after}":  # A conflict has its own finding.
        return []
    known = syntax.error_lines(grammar, versions.before or "")
    if errors is None or known is None:
        raise UnknownSyntax
    if len(errors) <= len(known):
        return []
    line = next((line for line in errors if file.old_number(line) not in known), errors[0])
    # Among errors that were there before, any edit changes how the parser recovers, so a repair proves nothing.
    cause = _unpaired(grammar, versions, line) or (None if known else _slip(grammar, versions, line, deadline))
    if not cause:
        raise UnknownSyntax
    return [_hit(file, *cause)]


def _hit(file: FileDiff, line: int, cause: str) -> Hit:
    severity: Severity = "minor" if is_sample(file.path) else "major"
    return breakage(
        file, line, f"syntax/{grammar_for(file)}", severity, f"Syntax error: {cause}", "The file does not parse."
    )


def _overlooked(grammar: str, versions: Versions) -> list[Hit]:
    cue, rule, cause = _OVERLOOKED.get(grammar, ("", None, ""))

    def lines(text: str) -> list[int]:
        root = syntax.parse(grammar, text) if rule and cue in text else None
        return [node.named_children()[-1].range().end.line + 1 for node in root.find_all(**rule)] if root else []

    found = lines(versions.after)
    return [_hit(versions.diff, found[0], cause)] if found and not lines(versions.before or "") else []


def _unpaired(grammar: str, versions: Versions, line: int) -> tuple[int, str] | None:
    """Both the text and its tokens must say so: the one counts comments, and the other may misread a new literal."""
    before, after = versions.before or "", versions.after
    if grammar in ("csharp", "swift") and re.search(r"(?m)^[ \t]*#el", after):  # Each branch may open the same block.
        return None
    old_tokens, new_tokens = _brackets(grammar, before), _brackets(grammar, after)
    for pair in _BRACKETS:
        if (grammar, pair) == ("bash", "()") and re.search(r"\bcase\b", after):
            continue
        surplus = _surplus(pair, new_tokens)
        if surplus and not _surplus(pair, old_tokens) and _surplus(pair, after) != _surplus(pair, before):
            line = _first_unpaired(pair, versions) or line
            return line, f"a `{pair[0]}` is never closed" if surplus > 0 else f"a `{pair[1]}` closes nothing"
    return None


def _first_unpaired(pair: str, versions: Versions) -> int | None:
    """The parser often blames the whole file. Indentation shows which added line is out of step."""
    added, opened = set(versions.diff.added_numbers()), list[tuple[int, int]]()
    for number, row in enumerate(versions.after.split("\n"), 1):
        indent = len(row) - len(row.lstrip())
        for column, sign in enumerate(row):
            if sign == pair[0]:
                opened.append((number, indent))
            elif sign == pair[1]:
                start, depth = opened.pop() if opened else (number, indent + 1)
                if start in added and depth > indent and (column == indent or start == number):
                    return start
    return next((start for start, _ in reversed(opened) if start in added), None)


def _brackets(grammar: str, text: str) -> str:
    root = syntax.parse(grammar, text)
    nodes = root.find_all(regex=r"\A[^\s]{0,3}[\[\](){}][^\s]{0,2}\z") if root else []
    return "".join(node.text() for node in nodes if node.is_leaf() and (not node.is_named() or node.kind() == "ERROR"))


def _surplus(pair: str, text: str) -> int:
    return text.count(pair[0]) - text.count(pair[1])


def _slip(grammar: str, versions: Versions, line: int, deadline: Deadline) -> tuple[int, str] | None:
    rows = versions.after.split("\n")
    changed = {each.new - (each.sign == "-") for each in versions.diff.lines() if each.sign != " "}
    # A new last item leaves the line above it in need of a comma.
    suspects = {number for each in changed for number in (each - 1, each) if 0 < number <= len(rows)}
    repairs = (
        (number, *repair)
        for number in sorted(suspects, key=lambda number: (abs(number - line), number))
        for repair in _repairs(grammar, rows[number - 1])
    )
    for number, repaired, cause in islice(repairs, min(_MOST_REPAIRS, _MOST_REPARSED // len(versions.after))):
        deadline.check()
        text = "\n".join([*rows[: number - 1], repaired, *rows[number:]])
        if syntax.error_lines(grammar, text) == [] and _is_code(grammar, text, number):
            return number if number in changed else number + 1, cause
    return None


def _is_code(grammar: str, text: str, number: int) -> bool:
    """A grammar may stumble over a comment or a here-document, and any edit in it then looks like a repair."""
    row = text.split("\n")[number - 1]
    place, node = (number - 1, len(row) - len(row.lstrip())), syntax.parse(grammar, text)
    while node and not node.kind().endswith(("comment", "heredoc_body")):
        spans = ((child, child.range()) for child in node.children())
        around = (
            child for child, at in spans if (at.start.line, at.start.column) <= place < (at.end.line, at.end.column)
        )
        node = next(around, None)
    return node is None


def _repairs(grammar: str, row: str) -> Iterator[tuple[str, str]]:
    if not row.strip() or len(row) > _LONGEST_LINE:
        return
    code = re.sub(r" +(?://|#) .*", "", row.rstrip())
    for ending in FORGOTTEN[grammar]:
        if ending[0] == "\n" or not code.endswith((";", ",", "{", "(", "[")):
            yield code + ending, f"`{ending.split()[-1]}` is missing"
    for slip, repair, cause in _SLIPS:
        if (repaired := re.sub(slip, repair, code, count=1)) != code:
            yield repaired, cause
    for word in re.findall(r"\b[a-z]{4,8}\b", code)[:3]:
        for keyword in _KEYWORDS:
            if word != keyword and sorted(word) == sorted(keyword):
                yield code.replace(word, keyword, 1), f"`{keyword}` is misspelt"
