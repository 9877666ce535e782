"""From blocks of raw lines to the kind of each line."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum
from itertools import repeat
from typing import Any, NamedTuple, Self

from reach_ci.logs.mining.bulk import picked, places_among, places_of, put
from reach_ci.logs.mining.classifier import Classifier, EventKind
from reach_ci.logs.mining.coded import Coded, by_finder, kinds_by_code
from reach_ci.logs.mining.long_messages import before_an_open_message, join_long_messages
from reach_ci.logs.mining.shortcuts import Shortcuts, key_of
from reach_ci.logs.mining.table import ClusterTable
from reach_ci.logs.parsing.columns import DIRECTIVES, FIELDS, columns_of, layout_of
from reach_ci.logs.parsing.levels import Level, is_complaint
from reach_ci.logs.parsing.plain_text import lines_of
from reach_ci.logs.parsing.records import may_start_one, record_at
from reach_ci.logs.parsing.split_lines import joined_blocks
from reach_ci.logs.parsing.traces import LOOK_BACK, StackTrace, is_frame, record_above, trace_at
from reach_ci.logs.parsing.wrapping import is_blank, stream_of
from reach_ci.redaction.redactor import Redactor

_LONGEST_HELD_TRACE = 2_000
_MOST_CODE_VALUES = 300
_MOST_CODED = 20_000
_LINES_BACK_TO_A_LEAD = 3
_LONGEST_DIRECTIVE = 4000
_ROOM_FOR_A_BLOCK = 1_000_000


class Batch(NamedTuple):
    """The lines have their line feeds. One that is blank or only continues the event before it has the kind None."""

    lines: list[bytes]
    kinds: list[EventKind | None]
    counts: Counter[EventKind | None]

    @classmethod
    def of(cls, lines: list[bytes], kinds: list[EventKind | None]) -> Self:
        return cls(lines, kinds, Counter(kinds))


class _Part(Enum):
    """A shape of line that may be no event by itself."""

    FRAME = "of a stack trace"
    RECORD = "of a record of several lines"
    NOTHING = "blank, or a directive"


_Alone = EventKind | Coded


class Grouper:
    """`columns` has, by log, the layout of the W3C directive that is in force."""

    def __init__(self, table: ClusterTable, redactor: Redactor, columns: Mapping[str, str] | None = None) -> None:
        self.columns = dict(columns or {})
        self._table = table
        self._classified = 0
        self._classifier = Classifier(table, redactor)
        self._shortcuts: Shortcuts[_Alone | _Part] = Shortcuts()
        # For what had the shape of a part, but is an event, and for the text of whole records.
        self._wholes: Shortcuts[_Alone] = Shortcuts()
        self._coded: dict[tuple[EventKind, re.Pattern[bytes]], Coded] = {}
        # Once glibc has seen so much freed at once, it stops giving each block's memory back only to ask for it again.
        bytes(_ROOM_FOR_A_BLOCK)

    def batches(self, blocks: Iterable[bytes], log: str = "") -> Iterator[Batch]:
        """Every line of one log, once and in order. The end of a block waits, as a trace may go on in the next."""
        held, gaps = b"", list[int]()
        for block, its_gaps in joined_blocks(blocks):
            if its_gaps:
                lines_before = held.count(b"\n")
                gaps += [lines_before + at for at in its_gaps]
            batch, held = self._batch(held + block, log, is_last=False)
            gaps = _pad(batch, gaps)
            yield batch
        batch = self._batch(held, log, is_last=True)[0]
        _pad(batch, gaps)
        yield batch

    def _batch(self, data: bytes, log: str, *, is_last: bool) -> tuple[Batch, bytes]:
        lines, keys = lines_of(data), lines_of(key_of(data))
        found: list[Any] = list(map(self._shortcuts.by_key.get, keys))
        has_columns = log in self.columns or (b"#" in data and FIELDS in data)
        directives = self._read_rows(lines, found, self.columns.get(log, "")) if has_columns else {}
        places = self._settle_in_bulk(data, lines, keys, found)
        end = self._settle(lines, keys, found, places, is_last=is_last)
        end = end if is_last else before_an_open_message(lines, found, end)
        if passed := [directive for at, directive in directives.items() if at < end]:
            self.columns[log] = passed[-1]
        held = b"".join(lines[end:])
        del found[end:]
        counts = Counter(found)
        has_joined = join_long_messages(lines, found, counts, self._summed_up)
        del lines[end:]
        return Batch(lines, found, Counter(found) if has_joined else counts), held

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

    def _settle_in_bulk(self, data: bytes, lines: list[bytes], keys: list[bytes], found: list[Any]) -> Sequence[int]:
        """Gives the places of the lines that are left to be looked at one by one."""
        places = _unsettled(found)
        shapes = picked(found, places)
        if not all(shapes):
            unknown = places_of({None}, shapes)
            put(shapes, unknown, self._shortcuts.find_all(picked(keys, picked(places, unknown))))
        for finder, alike in by_finder(shapes):
            theirs = picked(places, alike)
            text = data if len(theirs) == len(lines) else b"".join(picked(lines, theirs))
            put(shapes, alike, kinds_by_code(finder, text, picked(shapes, alike)))
        put(found, places, shapes)
        return picked(places, _unsettled(shapes))

    def _settle(
        self, lines: list[bytes], keys: list[bytes], found: list[Any], places: Iterable[int], *, is_last: bool
    ) -> int:
        """Put a kind or None in each place of `found`, up to the line that is returned. The rest must wait."""
        bare: list[bytes] = []
        # Lines before `floor` are taken. Those before `firm` stay so, while a record after it may yet lead a trace.
        floor = firm = 0
        texts: dict[int, bytes] = {}
        for at in places:
            if at < floor:
                continue
            shape = found[at] or self._shortcuts.find(keys[at]) or self._learn(lines[at][:-1], keys[at])
            if type(shape) is Coded:
                found[at] = self._by_code(shape, lines[at])
            elif type(shape) is EventKind:
                found[at] = shape
            elif shape is _Part.NOTHING and _is_nothing(lines[at][:-1]):
                found[at] = None
            else:
                bare = bare or list(map(bytes.removesuffix, lines, repeat(b"\n")))
                trace = trace_at(bare, at, floor) if shape is _Part.FRAME else None
                record = None if trace else record_at(bare, at)
                end = trace.end if trace else at + record.lines if record else 0
                if end and not is_last and end + LOOK_BACK > len(lines) and len(lines) - at < _LONGEST_HELD_TRACE:
                    return firm if floor > at - LOOK_BACK else at - LOOK_BACK
                if trace:
                    self._fold(trace, bare, found, max(firm, at - LOOK_BACK), texts)
                    floor = firm = end
                elif record:
                    found[at:end] = [self._joined(record.text) if record.text else None, *[None] * (end - at - 1)]
                    floor, firm, texts = end, at if record.text else max(firm, at - 1), {at: record.text}
                else:
                    found[at] = self._whole(bare[at])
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
        self._classified += 1
        if self._classified.bit_count() == 1 and self._table.replaced_words:
            self._shortcuts.take_for_names(self._table.replaced_words, self._table.words())
        if len(self._coded) > _MOST_CODED:
            self._coded.clear()
        return self._coded.setdefault((kind, finder), Coded(finder)) if finder else kind, telling_words

    def _whole(self, line: bytes) -> EventKind:
        key = key_of(line)
        if not (shape := self._wholes.find(key)):
            shape, telling_words = self._classify(line)
            self._wholes.keep(key, shape, telling_words)
        return self._by_code(shape, line) if isinstance(shape, Coded) else shape

    def _joined(self, text: bytes) -> EventKind:
        kind = self._whole(text)
        kind.is_joined = True
        return kind

    def _by_code(self, shape: Coded, line: bytes) -> EventKind:
        code = shape.code_in(line)
        if not (kind := shape.kinds.get(code)):
            kind = self._classifier.line(line.removesuffix(b"\n"))[0]
            if len(shape.kinds) < _MOST_CODE_VALUES:
                shape.kinds[code] = kind
        return kind

    def _fold(
        self, trace: StackTrace, lines: list[bytes], found: list[Any], floor: int, texts: dict[int, bytes]
    ) -> None:
        """Make one event of a trace and of the complaint that was logged just before it."""
        record = record_above(lines, trace, floor)
        ends = [trace.start] if record is None else [record + 1, trace.start]
        leads = (_complaint_before(end, lines, found, floor) for end in ends)
        start = next((at for at in leads if at is not None), trace.start)
        lead = texts.get(start) or lines[start] if start < trace.start else b""
        kind = self._summed_up(lead, trace.summary, place=trace.place)
        found[start : trace.end] = [kind, *[None] * (trace.end - start - 1)]
        if stream := stream_of(lines[trace.start]):
            for at in range(start + 1, trace.end):
                if stream_of(lines[at]) != stream and not _is_nothing(lines[at]):
                    found[at] = self._whole(lines[at])

    def _summed_up(self, lead: bytes, summary: bytes, level: Level = "", place: str = "") -> object:
        key = key_of(b"\0".join([lead, summary, level.encode(), b""])) + place.encode()
        if not (kind := self._shortcuts.by_key.get(key)):
            self._shortcuts.keep_key(key, kind := self._classifier.joined(lead, summary, level, place))
        return kind


def _pad(batch: Batch, gaps: list[int]) -> list[int]:
    """Put a blank line in each gap, so that the log keeps its number of lines. Gives the gaps past the batch."""
    size = len(batch.lines)
    for at in reversed(gaps):
        if at <= size:
            batch.lines.insert(at, b"\n")
            batch.kinds.insert(at, None)
            batch.counts[None] += 1
    return [at - size for at in gaps if at > size]


def _complaint_before(end: int, lines: list[bytes], found: list[Any], floor: int) -> int | None:
    """A container's other stream may have the complaint, and its other lines do not stand in the way."""
    for at in range(end - 1, max(floor, end - _LINES_BACK_TO_A_LEAD) - 1, -1):
        if found[at] and is_complaint(found[at].level) and not found[at].code:
            return at
        if found[at] and stream_of(lines[at]) == stream_of(lines[end]):
            break
    return None


def _unsettled(found: list[Any]) -> Sequence[int]:
    shapes = set(found)
    return places_among({each for each in shapes if type(each) is not EventKind}, shapes, found)


def _is_nothing(line: bytes) -> bool:
    return not line or line.startswith(DIRECTIVES) or is_blank(line)
