"""From blocks of raw lines to the kind of each line."""

import re
from collections.abc import Iterable, Iterator
from itertools import compress, count
from typing import Any, NamedTuple

from reach_ci.logs.mining.classifier import Classifier, EventKind
from reach_ci.logs.mining.shortcuts import Shortcuts, key_of
from reach_ci.logs.mining.table import ClusterTable
from reach_ci.logs.parsing.plain_text import printable
from reach_ci.logs.parsing.traces import LOOK_BACK, StackTrace, is_frame, trace_at
from reach_ci.redaction.redactor import Redactor

_LONGEST_HELD_TRACE = 2_000
_MOST_CODE_VALUES = 300
_MOST_CODED = 20_000


class Batch(NamedTuple):
    """A line that only continues the event before it has the kind None."""

    lines: list[bytes]
    kinds: list[EventKind | None]


class _Coded:
    """A shape of line whose kind depends on digits, which its key lacks."""

    __slots__ = ("has_one_code", "kinds", "search")

    def __init__(self, finder: re.Pattern[bytes]) -> None:
        self.search = finder.search
        self.kinds: dict[object, EventKind] = {}
        self.has_one_code = finder.groups == 1


class _Frame:
    """A shape of line that may be a stack frame."""


_FRAME = _Frame()


class Grouper:
    def __init__(self, table: ClusterTable, redactor: Redactor) -> None:
        self._classifier = Classifier(table, redactor)
        self._shortcuts: Shortcuts[EventKind | _Coded | _Frame] = Shortcuts()
        self._coded: dict[tuple[EventKind, re.Pattern[bytes]], _Coded] = {}

    def batches(self, blocks: Iterable[bytes]) -> Iterator[Batch]:
        """Every line of one log, once and in order. The end of a block waits, as a trace may go on in the next."""
        held = b""
        for block in blocks:
            batch, held = self._batch(held + block, is_last=False)
            yield batch
        yield self._batch(held, is_last=True)[0]

    def _batch(self, data: bytes, *, is_last: bool) -> tuple[Batch, bytes]:
        lines, keys = data.split(b"\n"), key_of(data).split(b"\n")
        del lines[-1], keys[-1]
        by_key, by_signature = self._shortcuts.by_key.get, self._shortcuts.find
        found: list[Any] = list(map(by_key, keys))
        unsettled = {each for each in set(found) if type(each) is not EventKind}
        floor, end = 0, len(lines) if is_last else max(0, len(lines) - LOOK_BACK)
        # Only the lines that their key does not settle are looked at one by one.
        for at in list(compress(count(), map(unsettled.__contains__, found))) if unsettled else ():
            if at < floor:
                continue
            shape = found[at] or by_key(keys[at]) or by_signature(keys[at]) or self._learn(lines[at], keys[at])
            if type(shape) is _Coded:
                # A program that colours its output colours the status first of all.
                match = shape.search(lines[at]) or shape.search(printable(lines[at]).encode())
                codes = match and (match[1] if shape.has_one_code else match.groups())
                found[at] = shape.kinds.get(codes) or self._learn_code(shape, codes, lines[at])
            elif type(shape) is EventKind:
                found[at] = shape
            elif not (trace := trace_at(lines, at, floor)):
                found[at] = self._classifier.line(lines[at]).kind
            elif not is_last and trace.end + LOOK_BACK > len(lines) and len(lines) - at < _LONGEST_HELD_TRACE:
                end = max(floor, at - LOOK_BACK)
                break
            else:
                self._fold(trace, lines, found, floor)
                floor = trace.end
        end = max(end, floor)
        held = b"".join(line + b"\n" for line in lines[end:])
        del lines[end:], found[end:]
        return Batch(lines, found), held

    def _learn(self, line: bytes, key: bytes) -> EventKind | _Coded | _Frame:
        if is_frame(line):
            self._shortcuts.keep_key(key, _FRAME)
            return _FRAME
        kind, finder, telling_words = self._classifier.line(line)
        if len(self._coded) > _MOST_CODED:
            self._coded.clear()
        shape = self._coded.setdefault((kind, finder), _Coded(finder)) if finder else kind
        self._shortcuts.keep(key, shape, telling_words)
        return shape

    def _learn_code(self, shape: _Coded, codes: object, line: bytes) -> EventKind:
        kind = self._classifier.line(line).kind
        if len(shape.kinds) < _MOST_CODE_VALUES:
            shape.kinds[codes] = kind
        return kind

    def _fold(self, trace: StackTrace, lines: list[bytes], found: list[Any], floor: int) -> None:
        """Make one event of a trace and of the complaint that was logged just before it."""
        before = found[trace.start - 1] if trace.start > floor else None
        has_lead = bool(before and before.level in ("warning", "error", "fatal") and not before.code)
        start = trace.start - has_lead
        lead = lines[start] if has_lead else b""
        key = b"\n".join([key_of(lead), key_of(trace.summary)])
        if not (kind := self._shortcuts.by_key.get(key)):
            self._shortcuts.keep_key(key, kind := self._classifier.trace(lead, trace.summary))
        found[start : trace.end] = [kind, *[None] * (trace.end - start - 1)]
