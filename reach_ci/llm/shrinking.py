"""Ask again with less when a prompt does not fit the model's window."""

from collections.abc import Callable
from typing import TypeVar

from reach_ci.llm.failures import ContextOverflow

T = TypeVar("T")

_LEAST_ROOM = 500


def ask_shrinking(ask: Callable[[str], T], write: Callable[[int], str], room: int) -> T:
    """`write` gives the question in about so many characters. Each overflow halves them, while that is of use."""
    question = write(room)
    while True:
        try:
            return ask(question)
        except ContextOverflow:
            # Half of an unused allowance would only send the same question again.
            room = min(room, len(question)) // 2
            if room < _LEAST_ROOM or len(shorter := write(room)) >= len(question):
                raise
            question = shorter
