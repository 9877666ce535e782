"""Pauses that double for as long as something keeps failing."""

import math
import time


class Backoff:
    """The first failure in a row costs no pause."""

    def __init__(self, first: float, longest: float) -> None:
        self._first = first
        self._longest = longest
        self._pause = 0.0
        self._until = -math.inf

    @property
    def seconds_left(self) -> float:
        return max(0, self._until - time.monotonic())

    def note(self, *, has_worked: bool) -> None:
        self._until = -math.inf if has_worked else time.monotonic() + self._pause
        self._pause = 0 if has_worked else min(max(2 * self._pause, self._first), self._longest)
