"""Fill a budget of characters with the best lines, in their order."""

from collections.abc import Sequence
from typing import NamedTuple

from reach_ci.diagnose.signals import GAP, LogLine
from reach_ci.redaction.redactor import Redactor

_GAP_COST = len(GAP) + 1
_USUAL_LENGTH = 80


class Candidate(NamedTuple):
    position: int
    text: str


def best_first(lines: Sequence[LogLine], scores: Sequence[float], budget: int) -> list[Candidate]:
    """As many as any excerpt within `budget` could use."""
    shown = [(line.text, score) for line, score in zip(lines, scores, strict=True) if line.text]
    is_short = sum(len(text) + 1 for text, _ in shown) <= budget
    # A long line must be worth more, though not in proportion, or a full error message would never be chosen.
    order = sorted(range(len(shown)), key=lambda at: -shown[at][1] / (_USUAL_LENGTH + len(shown[at][0])) ** 0.4)
    candidates, room = [], 2 * budget
    for position in order:
        text, score = shown[position]
        if room > 0 and (score or is_short):
            candidates.append(Candidate(position, text))
            room -= min(len(text), budget // 4) + 1
    return candidates


def excerpt(candidates: Sequence[Candidate], budget: int, redactor: Redactor) -> str:
    """At most `budget` characters, even once the report has been redacted again."""
    room = budget
    while True:
        text = _fill(candidates, room)
        # Lines that meet only here can look like a credential together, and a mask may be the longer.
        text = redactor.text(text)
        if not text or (len(text) <= budget and redactor.text(text) == text):
            return text
        room -= max(len(text) - budget, room // 20, 1)


def _fill(candidates: Sequence[Candidate], room: int) -> str:
    chosen: dict[int, str] = {}
    used = -1 - _GAP_COST  # The first line follows no line feed and no gap.
    for position, text in candidates:
        gaps = 1 - (position - 1 in chosen) - (position + 1 in chosen)
        if used + (cost := len(text) + 1 + gaps * _GAP_COST) <= room:
            chosen[position] = text
            used += cost
    if candidates and not chosen:
        return candidates[0].text[: max(room, 0)]
    rows: list[str] = []
    for position in sorted(chosen):
        rows += [GAP, chosen[position]] if rows and position - 1 not in chosen else [chosen[position]]
    return "\n".join(rows)
