"""From blocks of raw lines to the kind of each line."""

import re
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from itertools import compress, count
from typing import Any, NamedTuple

from reach_ci.logs.mining.classifier import Classifier, EventKind
from reach_ci.logs.mining.shortcuts import Shortcuts, key_of
from reach_ci.logs.mining.table import ClusterTable
from reach_ci.logs.parsing.columns import DIRECTIVES, FIELDS, columns_of, layout_of
from reach_ci.logs.parsing.plain_text import printable
from reach_ci.logs.parsing.records import may_start_one, record_at
from reach_ci.logs.parsing.traces import LOOK_BACK, StackTrace, is_frame, trace_at
from reach_ci.logs.parsing.wrapping import is_blank
from reach_ci.redaction.redactor import Redactor

_LONGEST_HELD_TRACE = 2_000
_MOST_CODE_VALUES = 300
_MOST_CODED = 20_000
_LINES_BACK_TO_A_LEAD = 3
_LONGEST_DIRECTIVE = 4000


class Batch(NamedTuple):
    """A line that is blank or only continues the event before it has the kind None."""

    lines: list[bytes]
    kinds: list[EventKind | None]


class _Coded:
    """A shape of line whose kind depends on digits, which its key lacks."""

    __slots__ = ("has_one_code", "kinds", "search")

    def __init__(self, finder: re.Pattern[bytes]) -> None:
        self.search = finder.search
        self.kinds: dict[object, EventKind] = {}
        self.has_one_code = finder.groups == 1


class _Part(Enum):
    """A shape of line that may be no event by itself."""

    FRAME = "of a stack trace"
    RECORD = "of a record of several lines"
    NOTHING = "blank, or a directive"


_Alone = EventKind | _Coded


class Grouper:
    """`columns` has, by log, the layout of the W3C directive that is in force."""

    def __init__(self, table: ClusterTable, redactor: Redactor, columns: Mapping[str, str] | None = None) -> None:
        self.columns = dict(columns or {})
        self._classifier = Classifier(table, redactor)
        self._shortcuts: Shortcuts[_Alone | _Part] = Shortcuts()
        # For what had the shape of a part, but is an event, and for the text of whole records.
        self._wholes: Shortcuts[_Alone] = Shortcuts()
        self._coded: dict[tuple[EventKind, re.Pattern[bytes]], _Coded] = {}

    def batches(self, blocks: Iterable[bytes], log: str = "") -> Iterator[Batch]:
        """Every line of one log, once and in order. The end of a block waits, as a trace may go on in the next."""
        held = b""
        for block in blocks:
            batch, held = self._batch(held + block, log, is_last=False)
            yield batch
        yield self._batch(held, log, is_last=True)[0]

    def _batch(self, data: bytes, log: str, *, is_last: bool) -> tuple[Batch, bytes]:
        lines, keys = data.split(b"\n"), key_of(data).split(b"\n")
        del lines[-1], keys[-1]
        found: list[Any] = list(map(self._shortcuts.by_key.get, keys))
        has_columns = log in self.columns or (b"#" in data and (data.startswith(b"#") or b"\n#F" in data))
        directives = self._read_rows(lines, found, self.columns.get(log, "")) if has_columns else {}
        end = self._settle(lines, keys, found, is_last=is_last)
        if passed := [directive for at, directive in directives.items() if at < end]:
            self.columns[log] = passed[-1]
        held = b"".join(line + b"\n" for line in lines[end:])
        del lines[end:], found[end:]
        return Batch(lines, found), held

    def _read_rows(self, lines: list[bytes], found: list[Any], directive: str) -> dict[int, str]:
        """Settle the rows of a W3C log. Gives the directives that name columns, by their place."""
        columns, directives, kinds = columns_of(directive), {}, dict[tuple[bytes, bytes], EventKind]()
        for at, line in enumerate(lines):
            if line.startswith(FIELDS):
                directives[at] = layout_of(line[:_LONGEST_DIRECTIVE])
                columns = columns_of(directives[at])
            elif columns and (request := columns.request(line)):
                found[at] = kinds.get(request) or kinds.setdefault(request, self._classifier.request(line, *request))
        return directives

    def _settle(self, lines: list[bytes], keys: list[bytes], found: list[Any], *, is_last: bool) -> int:
        """Put a kind or None in each place of `found`, up to the line that is returned. The rest must wait."""
        by_key, by_signature = self._shortcuts.by_key.get, self._shortcuts.find
        unsettled = {each for each in set(found) if type(each) is not EventKind}
        # Lines before `floor` are taken. Those before `firm` stay so, while a record after it may yet lead a trace.
        floor = firm = 0
        texts: dict[int, bytes] = {}
        # Only the lines that their key does not settle are looked at one by one.
        for at in list(compress(count(), map(unsettled.__contains__, found))) if unsettled else ():
            if at < floor:
                continue
            shape = found[at] or by_key(keys[at]) or by_signature(keys[at]) or self._learn(lines[at], keys[at])
            if type(shape) is _Coded:
                # This is most lines of an access log, so the usual way of `_by_code` is spared the call.
                match = shape.search(lines[at])
                kind = match and shape.kinds.get(match[1] if shape.has_one_code else match.groups())
                found[at] = kind or self._by_code(shape, lines[at])
            elif type(shape) is EventKind:
                found[at] = shape
            elif shape is _Part.NOTHING and _is_nothing(lines[at]):
                found[at] = None
            else:
                trace = trace_at(lines, at, floor) if shape is _Part.FRAME else None
                record = None if trace else record_at(lines, at)
                end = trace.end if trace else at + record.lines if record else 0
                if end and not is_last and end + LOOK_BACK > len(lines) and len(lines) - at < _LONGEST_HELD_TRACE:
                    return firm if floor > at - LOOK_BACK else at - LOOK_BACK
                if trace:
                    self._fold(trace, lines, found, firm, texts)
                    floor = firm = end
                elif record:
                    found[at:end] = [self._joined(record.text) if record.text else None, *[None] * (end - at - 1)]
                    floor, firm, texts = end, at if record.text else max(firm, at - 1), {at: record.text}
                else:
                    found[at] = self._whole(lines[at])
        return len(lines) if is_last else max(len(lines) - LOOK_BACK, floor)

    def _learn(self, line: bytes, key: bytes) -> _Alone | _Part:
        # A line of digits has the key of a blank one.
        part = _Part.NOTHING if not key.strip() or _is_nothing(line) else _Part.FRAME if is_frame(line) else None
        if part or (part := _Part.RECORD if may_start_one(line) else None):
            self._shortcuts.keep_key(key, part)
            return part
        shape, telling_words = self._classify(line)
        self._shortcuts.keep(key, shape, telling_words)
        return shape

    def _classify(self, line: bytes) -> tuple[_Alone, list[str]]:
        kind, finder, telling_words = self._classifier.line(line)
        if len(self._coded) > _MOST_CODED:
            self._coded.clear()
        return self._coded.setdefault((kind, finder), _Coded(finder)) if finder else kind, telling_words

    def _whole(self, line: bytes) -> EventKind:
        key = key_of(line)
        if not (shape := self._wholes.by_key.get(key) or self._wholes.find(key)):
            shape, telling_words = self._classify(line)
            self._wholes.keep(key, shape, telling_words)
        return self._by_code(shape, line) if isinstance(shape, _Coded) else shape

    def _joined(self, text: bytes) -> EventKind:
        kind = self._whole(text)
        kind.is_joined = True
        return kind

    def _by_code(self, shape: _Coded, line: bytes) -> EventKind:
        # A program that colours its output colours the status first of all.
        match = shape.search(line) or shape.search(printable(line).encode())
        codes = match and (match[1] if shape.has_one_code else match.groups())
        return shape.kinds.get(codes) or self._learn_code(shape, codes, line)

    def _learn_code(self, shape: _Coded, codes: object, line: bytes) -> EventKind:
        kind = self._classifier.line(line).kind
        if len(shape.kinds) < _MOST_CODE_VALUES:
            shape.kinds[codes] = kind
        return kind

    def _fold(
        self, trace: StackTrace, lines: list[bytes], found: list[Any], floor: int, texts: dict[int, bytes]
    ) -> None:
        """Make one event of a trace and of the complaint that was logged just before it."""
        near = range(trace.start - 1, max(floor, trace.start - _LINES_BACK_TO_A_LEAD) - 1, -1)
        at = next((index for index in near if found[index]), None)
        start, lead = trace.start, b""
        if at is not None and found[at].level in ("warning", "error", "fatal") and not found[at].code:
            start, lead = at, texts.get(at) or lines[at]
        key = b"\n".join([key_of(lead), key_of(trace.summary)])
        if not (kind := self._shortcuts.by_key.get(key)):
            self._shortcuts.keep_key(key, kind := self._classifier.trace(lead, trace.summary))
        found[start : trace.end] = [kind, *[None] * (trace.end - start - 1)]


def _is_nothing(line: bytes) -> bool:
    return not line or line.startswith(DIRECTIVES) or is_blank(line)
