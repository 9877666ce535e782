"""Put the model's claims on the lines that they quote, and merge those that say the same."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from msgspec import structs

from reach_ci.core.records import Finding, fingerprint, worst
from reach_ci.core.text import clip
from reach_ci.git.diff import DiffLine, FileDiff
from reach_ci.redaction.credentials import MASK
from reach_ci.review.step_outputs import Claim

RULE = "model"

_SHORTEST_FRAGMENT = 6
_LINE_PREFIX = r"^(?:\d+[+ ]|[+-])"


class _Place(NamedTuple):
    file: FileDiff
    lines: list[DiffLine]
    whole: bool


def squeezed(text: str) -> str:
    return " ".join(text.split())


def place(claim: Claim, files: Sequence[FileDiff]) -> Finding | None:
    """None if the quote is not in the change. The claim's path and line only choose between equal quotes."""
    path = claim.path.strip().removeprefix("./")
    named = [file for file in files if path in (file.path, file.old_path, f"b/{file.path}")]
    as_given = [row for row in claim.quote.strip("\n").split("\n") if row.strip()]
    without_numbers = [re.sub(_LINE_PREFIX, "", row.lstrip()) for row in as_given]
    for candidates in (named, files):
        for rows in (as_given, without_numbers):
            quote = [squeezed(row) for row in rows if row.strip()]
            places = [found for file in candidates for found in _places(file, quote, claim.line)] if quote else []
            if places and (candidates is named or len({found.file.path for found in places}) == 1):
                return _finding(claim, min(places, key=lambda found: _distance(found, claim.line)))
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


def _finding(claim: Claim, found: _Place) -> Finding:
    removed = next((line for line in found.lines if line.sign == "-"), None)
    first, last = removed or found.lines[0], found.lines[-1]
    quote = "\n".join(line.text for line in found.lines)
    return Finding(
        rule=RULE,
        # Only checks give `critical`, so an opinion blocks nothing by default.
        severity="major" if claim.severity.strip().lower() in ("major", "critical", "high", "blocker") else "minor",
        title=clip(squeezed(claim.title), 200) or "Possible defect",
        body=clip(claim.scenario.strip(), 3000),
        path=found.file.path,
        line=first.new,
        end_line=last.new if not removed and last.new > first.new else None,
        old_line=removed.old if removed else None,
        quote=quote,
        suggestion=_suggestion(claim.replacement, quote) if found.whole and not removed else None,
        fingerprint=_fingerprint(found.file, first),
    )


def _fingerprint(file: FileDiff, line: DiffLine) -> str:
    """It holds no line number and none of the model's wording. Equal lines are told apart by their order."""
    is_removed, words = line.sign == "-", line.text.split()
    above = takewhile(line.__ne__, file.lines())
    twins = sum((other.sign == "-") == is_removed and other.text.split() == words for other in above)
    return fingerprint(RULE, file.path, is_removed, " ".join(words), twins)


def _suggestion(replacement: str | None, quote: str) -> str | None:
    """Only one that can be applied with a click: whole lines, indented, and not a mask over a real value."""
    if not replacement or len(replacement) > 2000 or MASK in replacement + quote:
        return None
    rows = re.sub(r"(?s)\A\s*```\w*\n(.*)\n\s*```\s*\Z", r"\1", replacement).strip("\n").split("\n")
    if all(re.match(r"\d+\+", row) for row in rows):
        rows = [row.partition("+")[2] for row in rows]
    if "".join(rows).strip().lower() in ("", "null", "none", "n/a"):
        return None
    indent = quote[: len(quote) - len(quote.lstrip())]
    if rows[0] == rows[0].lstrip():
        # Models drop the indentation of the first line, or of all of them.
        opens_block = rows[0].rstrip().endswith((":", "{", "(", "["))
        rest_kept = all(row.startswith(indent) for row in rows[1:] if row)
        rest_kept = rest_kept and not (opens_block and rows[1:] and not rows[1][len(indent) :][:1].isspace())
        rows = [indent + row if row and not (index and rest_kept) else row for index, row in enumerate(rows)]
    text = "\n".join(rows)
    return None if text.rstrip() == quote.rstrip() else text


def _words(finding: Finding) -> set[str]:
    return set(re.findall(r"\w{3,}", finding.title.lower()))


def says_the_same(one: Finding, other: Finding) -> bool:
    return len(_words(one) & _words(other)) * 2 > max(len(_words(one)), len(_words(other)))


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """One finding to a line. A second, different defect there is added to the first one's text."""
    by_line: dict[str, Finding] = {}
    for finding in findings:
        first = by_line.setdefault(finding.fingerprint, finding)
        is_news = not says_the_same(first, finding) and finding.title not in first.title + first.body
        body = f"{first.body}\n\nAlso: {finding.title}. {finding.body}" if is_news else first.body
        by_line[finding.fingerprint] = structs.replace(first, severity=worst([first, finding]), body=body)
    return sorted(by_line.values(), key=lambda finding: (finding.path or "", finding.line or 0))
