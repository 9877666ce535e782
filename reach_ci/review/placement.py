"""Put the model's claims on the lines that they are about, and merge those that say the same."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

from msgspec import structs

from reach_ci.core.errors import ToolError
from reach_ci.core.markup import code_span
from reach_ci.core.model_markdown import MODEL_RULE
from reach_ci.core.records import Finding, fingerprint, worst
from reach_ci.core.text import clip
from reach_ci.git.diff import DiffLine, FileDiff
from reach_ci.redaction.credentials import MASK
from reach_ci.review.step_outputs import Claim

if TYPE_CHECKING:
    from reach_ci.review.code_base import CodeBase

_SHORTEST_FRAGMENT = 6
_LINE_PREFIX = r"^(?:\d+(?:[+ ]|: )|[+-])"
_COMPARED_LENGTH = 200
_LINES_COMPARED = 40
_ALIKE_ON_ITS_LINE, _ALIKE_NEARBY = 0.6, 0.8
_OUTSIDE = "Outside the diff, at "


class _Place(NamedTuple):
    file: FileDiff
    lines: list[DiffLine]
    whole: bool


def squeezed(text: str) -> str:
    return " ".join(text.split())


def place(claim: Claim, files: Sequence[FileDiff], code: "CodeBase") -> Finding:
    """On the lines that it quotes, or nearly quotes; else on the edit that causes it; else on no line."""
    path = claim.path.strip().removeprefix("./")
    named = [file for file in files if path in (file.path, file.old_path, f"b/{file.path}")]
    named = named or [file for file in files if file.path.endswith(f"/{path}")]
    path = named[0].path if named else path
    found = _quoted_in(named, claim)
    if found and claim.line in (None, found.lines[0].new):
        return _finding(claim, found, code)
    outside = _outside_the_diff(claim, path, named, code)
    if outside and (not found or outside.new == claim.line):
        return _at_its_cause(claim, path, outside, files, code)
    if found := found or _quoted_in(files, claim) or _nearly_quoted(named or files, claim, is_named=bool(named)):
        return _finding(claim, found, code)
    if path and not code.lines_if_any(path):
        where = code_span(clip(path, 200) + (f":{claim.line}" if claim.line else ""))
        note = f"The model put this at {where}. The diff does not show that code, and the file could not be read."
        claim, path = structs.replace(claim, scenario=f"{note}\n\n{claim.scenario}"), path if named else ""
    return on_no_line(structs.replace(claim, path=path))


def place_exactly(claim: Claim, file: FileDiff, code: "CodeBase") -> Finding | None:
    found = _quoted_in([file], claim)
    return found and _finding(claim, found, code)


def on_no_line(claim: Claim) -> Finding:
    quote = clip((claim.quote or "").strip("\n"), 500)
    name = fingerprint(MODEL_RULE, claim.path, squeezed(quote) or claim.title)
    return structs.replace(_worded(claim), path=claim.path or None, quote=quote, fingerprint=name)


def _spellings(claim: Claim) -> Iterator[list[str]]:
    """The quote's rows as given, and without the numbers and signs that the model was shown."""
    as_given = (claim.quote or "").split("\n")
    for rows in (as_given, [re.sub(_LINE_PREFIX, "", row.lstrip()) for row in as_given]):
        if quote := [squeezed(row) for row in rows if row.strip()]:
            yield quote


def _quoted_in(files: Sequence[FileDiff], claim: Claim) -> _Place | None:
    """The claim's line only chooses between equal quotes. One that stands in several files is in none."""
    for quote in _spellings(claim):
        places = [found for file in files for found in _places(file, quote, claim.line)]
        if len({found.file.path for found in places}) == 1:
            return min(places, key=lambda found: _distance(found, claim.line))
    return None


def _places(file: FileDiff, quote: list[str], hint: int | None) -> Iterator[_Place]:
    # Numbering and squeezing lines costs far more than this search, and a made-up quote is looked for everywhere.
    word, joined = max(quote[0].split(), key=len), "\n".join(quote)
    is_long = len("".join(quote)) >= _SHORTEST_FRAGMENT
    for hunk in (hunk for hunk in file.hunks if word in "\n".join(hunk.rows)):
        for other_side in "-+":
            side = [line for line in hunk.lines() if line.sign != other_side]
            filled = [index for index, line in enumerate(side) if line.text.strip()]
            texts = [squeezed(side[index].text) for index in filled]
            for start in (index for index, text in enumerate(texts) if quote[0] in text):
                span, span_texts = filled[start : start + len(quote)], texts[start : start + len(quote)]
                whole = span_texts == quote
                partly = (is_long or side[span[0]].new == hint) and joined in "\n".join(span_texts)
                if (whole or partly) and (other_side == "-" or any(side[index].sign == "-" for index in span)):
                    yield _Place(file, side[span[0] : span[-1] + 1], whole)


def _distance(found: _Place, hint: int | None) -> tuple[bool, bool, int, int]:
    first = found.lines[0]
    exact = first.new == hint and first.sign != "-"
    preference = min("+- ".index(line.sign) for line in found.lines)
    return not exact, not found.whole, preference, abs(first.new - (hint or 0))


def _nearly_quoted(files: Sequence[FileDiff], claim: Claim, *, is_named: bool) -> _Place | None:
    """The closer a line is to the one that the claim names, the less alike it need be."""
    from difflib import SequenceMatcher

    def essence(text: str) -> str:
        return re.sub(r"[\s'\"`]", "", text[: _COMPARED_LENGTH * 2])[:_COMPARED_LENGTH]

    hint, spellings = claim.line or 0, list(_spellings(claim))
    lines = [(file, line) for file in files for line in file.lines() if line.text.strip()]
    lines.sort(key=lambda pair: (abs(pair[1].new - hint), pair[1].sign == "-"))
    if not spellings:
        is_there = is_named and lines and lines[0][1].new == hint
        return _Place(lines[0][0], [lines[0][1]], False) if is_there else None
    quotes = {essence(row) for quote in spellings for row in (quote[0], "".join(quote), max(quote, key=len))}
    best, most = None, 0.0
    for at, (file, line) in enumerate(lines):
        likeness = float((text := essence(line.text)) in quotes)
        if not likeness and at < _LINES_COMPARED:
            likeness = max(SequenceMatcher(None, text, quote).ratio() for quote in quotes)
        margin = likeness - (_ALIKE_ON_ITS_LINE if is_named and line.new == hint else _ALIKE_NEARBY)
        if margin > most:
            best, most = _Place(file, [line], False), margin
    return best


def _outside_the_diff(claim: Claim, path: str, named: Sequence[FileDiff], code: "CodeBase") -> DiffLine | None:
    """The quoted line, if the file has it where no hunk shows it."""
    in_diff = {line.new for file in named for line in file.lines() if line.sign != "-"}
    rows = {quote[0] for quote in _spellings(claim) if len(quote[0]) >= _SHORTEST_FRAGMENT}
    lines = [
        DiffLine(" ", number, number, text)
        for number, text in enumerate(code.lines_if_any(path) if rows else (), 1)
        if number not in in_diff and any(row in squeezed(text) for row in rows)
    ]
    return min(lines, key=lambda line: abs(line.new - (claim.line or 0)), default=None)


def _at_its_cause(claim: Claim, path: str, outside: DiffLine, files: Sequence[FileDiff], code: "CodeBase") -> Finding:
    """A thread can stand only in the diff: on an edit of the same function, or the one that shares its rarest names."""

    def names(text: str) -> set[str]:
        return set(re.findall(r"[A-Za-z_]\w{2,}", text[:3000]))

    where = f"{_OUTSIDE}{code_span(f'{path}:{outside.new}')}: {code_span(clip(outside.text.strip(), 200))}"
    told = structs.replace(claim, scenario=f"{where}\n\n{claim.scenario}")
    quoted, said = names(claim.quote or ""), names(f"{claim.title} {claim.scenario}")
    function = code.outline(path).function_at(outside.new)

    def held_by(file: FileDiff, line: DiffLine) -> set[str]:
        """A caller names the function whose body was edited, and nothing on the edited line."""
        around = code.outline(file.path).function_at(line.new)
        return names(line.text) | ({around.name} & quoted if around else set())

    code.load(file.path for file in files)
    edits = [(file, line, held_by(file, line)) for file in files for line in file.lines() if line.sign != " "]
    spread = Counter(name for _, _, held in edits for name in held)

    def weight(edit: tuple[FileDiff, DiffLine, set[str]]) -> tuple[bool, float, bool, bool, int]:
        file, line, held = edit
        is_inside = file.path == path and function is not None and line.new in function.numbers
        shared = sum((1 + 2 * (name in quoted)) / spread[name] for name in sorted(held & (quoted | said)))
        return (
            is_inside,
            shared + (line.sign == "+") * shared,
            file.path == path,
            line.sign == "+",
            -abs(line.new - outside.new),
        )

    cause = max(edits, key=weight, default=None)
    if cause and any(weight(cause)[:3]):
        return _finding(structs.replace(told, replacement=None), _Place(cause[0], [cause[1]], False), code)
    return on_no_line(structs.replace(told, path=path))


def _worded(claim: Claim) -> Finding:
    return Finding(
        rule=MODEL_RULE,
        # Only checks give `critical`, so an opinion blocks nothing by default.
        severity="major" if claim.severity.strip().lower() in ("major", "critical", "high", "blocker") else "minor",
        title=clip(squeezed(claim.title), 200) or "Possible defect",
        body=clip(claim.scenario.strip(), 3000),
    )


def _finding(claim: Claim, found: _Place, code: "CodeBase") -> Finding:
    from reach_ci.review.suggestions import offer

    removed = next((line for line in found.lines if line.sign == "-"), None)
    first, last = removed or found.lines[0], found.lines[-1]
    quote = "\n".join(line.text for line in found.lines)
    try:
        can_replace = claim.replacement and found.whole and not removed and MASK not in quote
        text = code.text(found.file.path) if can_replace else None
    except ToolError:
        text = None
    suggestion, remark = offer(claim.replacement, found.file.path, text, range(first.new, last.new + 1))
    finding = _worded(claim)
    return structs.replace(
        finding,
        body=f"{finding.body}\n\n{remark}".strip(),
        path=found.file.path,
        line=first.new,
        end_line=last.new if not removed and last.new > first.new else None,
        old_line=removed.old if removed else None,
        quote=quote,
        suggestion=suggestion,
        fingerprint=_fingerprint(found.file, first),
    )


def _fingerprint(file: FileDiff, line: DiffLine) -> str:
    """It holds no line number and none of the model's wording. Equal lines are told apart by their order."""
    is_removed, words = line.sign == "-", line.text.split()
    above = takewhile(line.__ne__, file.lines())
    twins = sum((other.sign == "-") == is_removed and other.text.split() == words for other in above)
    return fingerprint(MODEL_RULE, file.path, is_removed, " ".join(words), twins)


def titles_agree(one: str, other: str) -> bool:
    words, others = (set(re.findall(r"\w{3,}", title.lower())) for title in (one, other))
    return len(words & others) * 2 > max(len(words), len(others))


def says_the_same(one: Finding, other: Finding) -> bool:
    return titles_agree(one.title, other.title)


def _as_an_addition(finding: Finding) -> str:
    """A thread has room for one suggestion, so a second is only shown."""
    from reach_ci.review.suggestions import possible_fix

    fix = f"\n\n{possible_fix(finding.suggestion)}" if finding.suggestion else ""
    return f"Also: {finding.title}. {finding.body}{fix}"


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """One finding to a line. A second, different defect there is added to the first one's text."""
    by_line: dict[str, Finding] = {}
    for finding in findings:
        first = by_line.setdefault(finding.fingerprint, finding)
        is_news = not says_the_same(first, finding) and finding.title not in first.title + first.body
        # One edit may break several callers in the same way.
        is_news |= finding.body.startswith(_OUTSIDE) and finding.body.partition("\n")[0] not in first.body
        body = f"{first.body}\n\n{_as_an_addition(finding)}" if is_news else first.body
        by_line[finding.fingerprint] = structs.replace(first, severity=worst([first, finding]), body=body)
    return sorted(by_line.values(), key=lambda finding: (finding.path or "", finding.line or 0))
