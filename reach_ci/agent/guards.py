"""Notice a model that goes in circles."""

from collections.abc import Collection
from typing import Any, Literal

IN_A_ROW = 3

Turn = list[tuple[str, Any]]


def _words(text: str) -> set[str]:
    words = (word.strip(".,;:!?\"'") or word for word in text.casefold().split())
    return {word.removesuffix("s") if len(word) > 3 else word for word in words}


def near_equal(one: Any, other: Any) -> bool:
    """Rewording counts as the same. Another number, name or path does not: that is how work moves on."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(near_equal(one[key], other[key]) for key in one)
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(near_equal, one, other))
    fewer, more = sorted((_words(str(one)), _words(str(other))), key=len)
    added = more - fewer
    return fewer <= more and len(added) <= min(2, len(fewer) // 2) and all(word.isalpha() for word in added)


class Repeats:
    def __init__(self) -> None:
        self._first: Turn = []
        self._count = 0
        self._has_warned = False

    def judge(self, turn: Turn, harmless: Collection[str]) -> Literal["go", "replan", "stop"]:
        """`turn` has the name and the arguments of each call that the model made at once.

        Repeats within one turn count too, unless the tool is `harmless`.
        """
        if self._count and near_equal(turn, self._first):
            self._count += 1
        else:
            self._first, self._count = turn, 1
        runs = (turn[at : at + IN_A_ROW] for at in range(len(turn) - IN_A_ROW + 1) if turn[at][0] not in harmless)
        if self._count < IN_A_ROW and not any(all(near_equal(run[0], each) for each in run[1:]) for run in runs):
            return "go"
        warned_before, self._has_warned = self._has_warned, True
        return "stop" if warned_before else "replan"
