"""How much each line of a log is worth to someone who must find out why the job failed."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import takewhile

from reach_ci.diagnose.places import place_in
from reach_ci.diagnose.signals import GAP, LogLine, SignalKind
from reach_ci.forges.ci_log import CiStep

_WEIGHTS = {
    SignalKind.TALLY: 10.0,
    SignalKind.TEST: 14.0,
    SignalKind.ERROR: 10.0,
    SignalKind.DETAIL: 3.0,
    SignalKind.HINT: 4.0,
}
_ESSENTIAL = 100.0
_BEFORE_THE_STEP, _AFTER_THE_STEP = 0.25, 0.1
# The share of an error's worth that its neighbours get. Most tools explain an error after it.
_FOLLOWING = [0.6 * 0.82**distance for distance in range(14)]
_PRECEDING = [0.45 * 0.72**distance for distance in range(8)]
_END_OF_STEP = [9 / (1 + distance / 7) for distance in range(300)]
_START_OF_STEP = [3.0, 2.5, 2.0]
_SCRIPT = [3.0, 2.0, 1.5, 1.0, 1.0, 1.0]
# However deep a stack is, its frames in the project's own files say where to look.
_OWN_FRAME, _DEEPEST_STACK = 0.3, 80
_PLACE_BONUS = 1.7
_ROUTINE_SHARE = 0.25
_BETWEEN_SHARE = 0.8
_NOT_WORTH_READING = 0.45

_VALUES = re.compile(r"""(?<!\w)(?:"[^"]*"|'[^']*'|`[^`]*`)|(?<!\S)\S*?(?:[/\\_\d]|::|\w\.\w)\S*""")
_FAMILY_WORDS = 3


class _Repeats:
    """Each line is worth less than the last one like it, so that one loud error cannot crowd out a quiet one."""

    def __init__(self) -> None:
        self._seen: Counter[object] = Counter()

    def share(self, line: LogLine) -> float:
        words = tuple(_VALUES.sub("#", line.text).split())
        keys = (line.text.strip(), (line.kind, *words), (line.kind, words[:_FAMILY_WORDS]))
        same, alike, related = (self._seen[key] for key in keys)
        self._seen.update(keys)
        return float(1 / ((1 + 4 * same) * (1 + 0.25 * alike) * (1 + related) ** 0.33))


def _lend_to_frames(lines: list[LogLine], step: CiStep, own: dict[int, float], scores: list[float]) -> None:
    worth, until = 0.0, 0
    for index in range(step.start, step.end):
        if lines[index].kind is SignalKind.ROUTINE:
            until = 0
        elif index in own:
            worth, until = max(own[index], worth * (index < until)), index + _DEEPEST_STACK
        elif index < until and scores[index] < worth * _OWN_FRAME and place_in(lines[index].text):
            scores[index] = worth * _OWN_FRAME


def rank(lines: list[LogLine], steps: list[CiStep]) -> list[float]:
    """A score for each line. One that scores 0 is never shown."""
    scores = [0.0] * len(lines)

    def spread(indexes: Iterable[int], shares: list[float], worth: float = 1) -> None:
        for index, share in zip(indexes, shares, strict=False):
            scores[index] = max(scores[index], worth * share)

    def is_on_topic(index: int) -> bool:
        return lines[index].kind is not SignalKind.ROUTINE and not lines[index].tag

    # The failed steps go first, so that their errors are never taken for repeats of harmless ones.
    inside = {index: step for step in steps for index in range(step.start, step.end)}
    repeats, own = _Repeats(), {}
    for index in [*inside, *(index for index in range(len(lines)) if index not in inside)]:
        if weight := _WEIGHTS.get(lines[index].kind):
            where = 1 if index in inside else _BEFORE_THE_STEP if index < steps[-1].end else _AFTER_THE_STEP
            own[index] = worth = weight * where * repeats.share(lines[index])
            _, start, end = inside.get(index, (None, 0, len(lines)))
            spread(takewhile(is_on_topic, range(index + 1, end)), _FOLLOWING, worth)
            spread(takewhile(is_on_topic, range(index - 1, start - 1, -1)), _PRECEDING, worth)
    for step in steps:
        _lend_to_frames(lines, step, own, scores)
        spread(range(step.end - 1, step.start - 1, -1), _END_OF_STEP)
        if step.title is not None:
            spread(range(step.start, step.end), _START_OF_STEP)
            spread(range(step.title + 2, step.start), _SCRIPT)

    repeats = _Repeats()
    for index, line in enumerate(lines):
        if scores[index]:
            # A neighbour is damped more gently: a list of files or a diff is made of similar lines.
            share = repeats.share(line) ** 0.5 * (_ROUTINE_SHARE if line.kind is SignalKind.ROUTINE else 1)
            scores[index] *= share * (_PLACE_BONUS if place_in(line.text) else 1)
        scores[index] = max(scores[index], own.get(index, 0)) + 0.3 * min(scores[index], own.get(index, 0))
        if not line.text or line.text == GAP:
            scores[index] = 0
        elif line.kind is SignalKind.EXIT or line.text.startswith("Complete job name:"):
            scores[index] = _ESSENTIAL / (1 if line.kind is SignalKind.EXIT else 15) * repeats.share(line)
    for order, step in enumerate(steps, 1):
        if step.title is not None:
            scores[step.title] = _ESSENTIAL / 2 / order
    # A line between two good ones is worth having, so that a message is not shown with holes in it.
    around = zip([0.0, *scores], scores, [*scores[1:], 0.0], strict=False)
    joined = [max(score, _BETWEEN_SHARE * min(before, after)) for before, score, after in around]
    return [score if score >= _NOT_WORTH_READING else 0 for score in joined]
