"""What keeps a template or an expression from running away.

One operation that could blow up is refused before it starts. What adds up over many is caught by the budget.
"""

import gc
import json
import math
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, TypeVar

from reach_ci.core.values import TemplateError, joined, refuse_length

T = TypeVar("T")

TIME_LIMIT = 5.0
MEMORY_LIMIT = 400 * 1024 * 1024
BIT_LIMIT = 10_000

_CONTAINERS = (list, tuple, dict, set)
_PADDING = frozenset({"center", "ljust", "rjust", "zfill", "to_bytes"})
_FIRST_LOOK_SECONDS = 0.02
_LOOK_SECONDS = 0.002
_WORTH_RELEASING = MEMORY_LIMIT // 10


class _Budget:
    """Most evaluations end before the first look at the memory, which is the baseline for later ones."""

    _has_leftovers = False

    def __init__(self) -> None:
        if _Budget._has_leftovers:
            _Budget._has_leftovers = False
            _release_leftovers()
        now = time.thread_time()
        self._end = now + TIME_LIMIT
        self._next_look = now + _FIRST_LOOK_SECONDS
        self._least_memory = math.inf

    def check(self) -> None:
        if (now := time.thread_time()) < self._next_look:
            return
        if now > self._end:
            raise TemplateError(f"it passed the limit of {TIME_LIMIT:g} s; do this work in a python step")
        import psutil

        memory = psutil.Process().memory_info().rss
        self._next_look, self._least_memory = now + _LOOK_SECONDS, min(self._least_memory, memory)
        if memory > self._least_memory + _WORTH_RELEASING:
            _Budget._has_leftovers = True
        if memory > self._least_memory + MEMORY_LIMIT:
            raise TemplateError(f"it passed the limit of {MEMORY_LIMIT // 2**20} MiB; do this work in a python step")


def _release_leftovers() -> None:
    """What an evaluation built stays in reference cycles, and then with the allocator.

    Left there, it would be part of the next one's baseline, and each runaway would add its whole limit to the process.
    """
    import ctypes

    gc.collect()
    with suppress(AttributeError):  # Only glibc has this, and needs it.
        ctypes.CDLL(None).malloc_trim(0)


_budget: ContextVar[_Budget] = ContextVar("budget")


def start_budget() -> None:
    _budget.set(_Budget())


def check_budget() -> None:
    _budget.get().check()


def budgeted(items: Iterable[T]) -> Iterator[T]:
    for item in items:
        check_budget()
        yield item


def written_size(value: Any, sizes: dict[int, int] | None = None) -> int:
    """Roughly its length as JSON. A part that it holds many times costs no memory until it is written out."""
    if isinstance(value, str | bytes):
        return len(value)
    if not isinstance(value, _CONTAINERS):
        return 1
    sizes = {} if sizes is None else sizes
    if id(value) not in sizes:
        parts = [*value, *value.values()] if isinstance(value, dict) else value
        walk = budgeted(parts) if len(parts) > 10_000 else parts
        sizes[id(value)] = len(parts) + sum(written_size(part, sizes) for part in walk)
    return sizes[id(value)]


def bounded(value: T) -> T:
    refuse_length(written_size(value))
    return value


def add(left: Any, right: Any) -> Any:
    if isinstance(left, str | list | tuple) and isinstance(right, str | list | tuple):
        refuse_length(len(left) + len(right))
    return left + right


def multiply(left: Any, right: Any) -> Any:
    for sequence, times in ((left, right), (right, left)):
        if isinstance(sequence, str | bytes | list | tuple) and isinstance(times, int):
            refuse_length(written_size(sequence) * times)
    if isinstance(left, int) and isinstance(right, int):
        _refuse_bits(left.bit_length() + right.bit_length())
    return left * right


def power(base: Any, exponent: Any) -> Any:
    if isinstance(base, int) and isinstance(exponent, int):
        _refuse_bits(base.bit_length() * exponent)
    return base**exponent


def modulo(left: Any, right: Any) -> Any:
    if isinstance(left, str):
        refuse_percent(left, right)
    return left % right


def dump_json(value: Any, **options: Any) -> str:
    """Indentation multiplies a value's size, by a factor that only writing it shows."""
    indent = options.get("indent") or 0
    refuse_length(100_000 * (len(indent) if isinstance(indent, str) else indent))
    if not (indent or options.get("separators")):
        return json.dumps(value, **options)
    return joined(json.JSONEncoder(**options).iterencode(value))


def refuse_percent(text: str, arguments: Any) -> None:
    refuse_format(re.findall(r"%(?:\([^()]*+\))?[-#+ ]*+([\d.*]*+)", text), arguments)


def refuse_rounding(digits: Any) -> None:
    if isinstance(digits, int):
        _refuse_bits(4 * abs(digits))


def refuse_format(fields: list[str], arguments: Any) -> None:
    """`fields` has the options of each place in a format. A width stands there, or comes from an argument."""
    given = (
        arguments.values() if isinstance(arguments, dict) else arguments if type(arguments) is tuple else [arguments]
    )
    widths = [int(digits[:20]) for field in fields for digits in re.findall(r"\d+", field)]
    if any("*" in field or "{" in field for field in fields):
        widths += [abs(each) for each in given if isinstance(each, int)]
    longest = max(map(written_size, given), default=0)
    refuse_length(sum(widths) + longest * (len(fields) - len(given) + 1))


def guarded(name: str, method: Callable[..., Any], owner: Any) -> Callable[..., Any]:
    """The method of `owner`, which may be the class `str`, made to refuse a text that one call would blow up."""
    if name not in (*_PADDING, "replace", "join", "expandtabs", "translate", "format", "format_map"):
        return method

    def call(*arguments: Any, **named: Any) -> Any:
        if name == "join":
            arguments = (*arguments[:-1], *map(list, arguments[-1:]))
        text, *given = (*([] if owner is str else [owner]), *arguments, *named.values())
        if name.startswith("format"):
            fields = re.findall(r"\{[^{}:]*+([^{}]*+\{?)", text)
            refuse_format(fields, given[0] if name == "format_map" else tuple(given))
        elif given:
            refuse_length(_grown_size(name, text, *given))
        check_budget()
        return method(*arguments, **named)

    return call


def _grown_size(method: str, text: Any, first: Any, second: Any = "", *_: Any) -> Any:
    if method == "join":
        return len(text) * len(first) + written_size(first)
    if method == "replace":
        return text.count(first) * len(second)
    if method == "translate":
        return len(text) * max(map(written_size, first.values() if isinstance(first, dict) else first), default=0)
    return text.count("\t") * first if method == "expandtabs" else first


def _refuse_bits(bits: int) -> None:
    if bits > BIT_LIMIT:
        raise TemplateError(f"the number would pass the limit of {BIT_LIMIT:,} bits")
