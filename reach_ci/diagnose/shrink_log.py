"""Bring a log of any size down to a few megabytes: its start, its end, and what surrounds the errors between."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple, TypeVar

from reach_ci.diagnose.runner_markup import SCRIPT_TAG
from reach_ci.diagnose.signals import STARTS, STEMS, SignalKind, classify
from reach_ci.logs.reading.unpacking import cost_of

T = TypeVar("T")

_PIECE = 128 * 1024
_END = 3 * 1024 * 1024
_SHELF = 400 * 1024
_START, _BEFORE, _AFTER, _BEFORE_AN_END = 8000, 400, 1200, 12_000
_LOOKS_PER_PIECE = 60
_SHAPES_REMEMBERED = 50_000
_LOOKED_AT = 400

_STEMS = [stem.encode() for stem in STEMS]
_STARTS = [f"\n{start}".encode() for start in STARTS]
_STEP_STARTS = (b"##[group]Run ", SCRIPT_TAG, b'Executing "step_script"')
_STEP_ENDS = (b"##[error]Process completed", b"Running after_script", b"Uploading artifacts for failed")
_ALARMS = (SignalKind.EXIT, SignalKind.TALLY, SignalKind.TEST, SignalKind.ERROR)
_DIGITS = b"0123456789"
_NAME_GOES_ON = re.compile(rb"[a-z]*+[_/-]")


class _Stretch(NamedTuple):
    offset: int
    data: bytes


class _Shelf:
    """Keeps the first stretches, where a cause usually is, and the latest."""

    def __init__(self) -> None:
        self.first: list[_Stretch] = []
        self.latest: deque[_Stretch] = deque()
        self._first_cost = self._latest_cost = 0

    def add(self, stretch: _Stretch) -> None:
        if self._first_cost < _SHELF:
            self.first.append(stretch)
            self._first_cost += cost_of(stretch.data)
            return
        self.latest.append(stretch)
        self._latest_cost += cost_of(stretch.data)
        while self._latest_cost > _SHELF:
            self._latest_cost -= cost_of(self.latest.popleft().data)


class _Sieve:
    def __init__(self) -> None:
        self._steps, self._errors = _Shelf(), _Shelf()
        self._shapes: set[int] = set()
        self._previous = b""
        self.offset = 0

    @property
    def kept(self) -> list[_Stretch]:
        return [each for shelf in (self._steps, self._errors) for each in (*shelf.first, *shelf.latest)]

    def sift(self, piece: bytes, following: bytes) -> None:
        window, shift = self._previous + piece + following, len(self._previous)

        def around(at: int, before: int, after: int) -> _Stretch:
            start = window.rfind(b"\n", 0, max(0, shift + at - before)) + 1
            end = window.find(b"\n", shift + at + after) + 1 or len(window)
            return _Stretch(self.offset - shift + start, window[start:end])

        if not self.offset:
            self._steps.add(around(0, 0, _START))
        for marks, before, after in ((_STEP_STARTS, 0, _AFTER), (_STEP_ENDS, _BEFORE_AN_END, 0)):
            for at in _both_ends(sorted(at for mark in marks for at in _places(piece, mark))):
                self._steps.add(around(at, before, after))
        for at in self._new_suspects(piece):
            if classify(piece[at : at + _LOOKED_AT].partition(b"\n")[0].decode(errors="replace")).kind in _ALARMS:
                self._errors.add(around(at, _BEFORE, _AFTER))
        self._previous = piece
        self.offset += len(piece)

    def _new_suspects(self, piece: bytes) -> list[int]:
        """Where some lines start that have a word of failure, and a shape not met before."""
        if len(self._shapes) > _SHAPES_REMEMBERED:
            self._shapes.clear()
        # In lower case and with no digits, lines that differ only in their numbers have one shape.
        shapes = piece.lower().translate(None, _DIGITS).split(b"\n")
        distinct = b"\n".join([b"", *dict.fromkeys(shapes), b""])
        found: dict[int, bytes] = {}
        for at in (at + 1 for start in _STARTS for at in _places(distinct, start)):
            found[at] = distinct[at : distinct.find(b"\n", at)]
        for stem in _STEMS:
            for at in _places(distinct, stem):
                if distinct[at - 1] not in b"_/-" and not _NAME_GOES_ON.match(distinct, at, at + 20):
                    start = distinct.rfind(b"\n", 0, at) + 1
                    if start not in found:
                        found[start] = distinct[start : distinct.find(b"\n", at)]
        new = _both_ends([found[start] for start in sorted(found) if hash(found[start]) not in self._shapes])
        self._shapes.update(map(hash, new))
        lengths = [0, *accumulate(map(len, piece.split(b"\n")))] if new else []
        return [lengths[number] + number for number in map(shapes.index, new)]


def _places(piece: bytes, mark: bytes) -> Iterator[int]:
    if mark[:1] not in piece:  # One byte is found many times faster.
        return
    at = -1
    while (at := piece.find(mark, at + 1)) >= 0:
        yield at


def _both_ends(places: list[T]) -> list[T]:
    half = _LOOKS_PER_PIECE // 2
    return places if len(places) <= _LOOKS_PER_PIECE else places[:half] + places[-half:]


def _pieces(blocks: Iterable[bytes]) -> Iterator[bytes]:
    for block in blocks:
        start = 0
        while start < len(block):
            end = block.find(b"\n", start + _PIECE) + 1 or len(block)
            yield block[start:end]
            start = end


def sift(blocks: Iterable[bytes]) -> list[str]:
    """Runs of whole lines, in order, with something left out between each and the next. A usual log is one run."""
    sieve, cost = _Sieve(), 0
    end: deque[bytes] = deque()
    for piece in _pieces(blocks):
        end.append(piece)
        cost += cost_of(piece)
        while cost > _END and len(end) > 1:
            cost -= cost_of(end[0])
            sieve.sift(end.popleft(), end[0])
    runs: list[bytearray] = []
    reached = -1
    for offset, data in sorted([*sieve.kept, _Stretch(sieve.offset, b"".join(end))]):
        if offset > reached:
            runs.append(bytearray())
        runs[-1] += data[max(0, reached - offset) :]
        reached = max(reached, offset + len(data))
    return [run.decode(errors="replace") for run in runs]
