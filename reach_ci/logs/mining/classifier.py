"""What kind of event a line is. This is the slow path, which each shape of line takes once."""

import re
import unicodedata
from collections import defaultdict
from functools import lru_cache

from reach_ci.logs.mining.likeness import SLOTS, Words
from reach_ci.logs.mining.table import Cluster, ClusterTable
from reach_ci.logs.mining.wildcards import mask, words_of
from reach_ci.logs.parsing.codes import Codes, finder_of_all, of_status, read_codes
from reach_ci.logs.parsing.entry import LogEntry, parse, request_entry
from reach_ci.logs.parsing.levels import Level, is_complaint, is_error, sounds_like_failure, worse
from reach_ci.logs.parsing.misleading import true_level
from reach_ci.logs.parsing.plain_text import printable
from reach_ci.logs.parsing.shortening import shortened
from reach_ci.logs.parsing.tallies import finder_of_tallies
from reach_ci.logs.parsing.units import finder_of_units, unit_of
from reach_ci.redaction.credentials import MASK
from reach_ci.redaction.redactor import Redactor

MOST_CLUSTERS = 10_000
LONGEST_LINE = 16_384
OVERFLOW = "(lines for which the table of templates had no room)"
STRAY_FRAMES = "(stack frames with no start)"
BLANK = "(no text)"
PLACEHOLDERS = (OVERFLOW, STRAY_FRAMES, BLANK)

NO_HEADER, TIME, TIME_AND_LEVEL = range(3)

_ROOM_FOR_ERRORS = 2_000
_MOST_CODES = 32
MOST_ORIGINS = 200
_LONGEST_EXAMPLE = 400
# A row of a private key, which the redactor cannot know without the rows around it.
_KEY_ROW = re.compile(r"(?<!\S)(?=\S*[A-Z])(?=\S*[a-z])(?:[A-Za-z0-9+/]{60,}=*|[A-Za-z0-9+/]{10,}=+)$")
# Words of hexadecimal letters alone, which the shortcuts cannot tell apart.
_LOST_IN_A_KEY = re.compile(rb" (added|dead|bad)\b")


class EventKind:
    """The events of a cluster that are counted together: those with one level and one `code`, such as `5xx`.

    They also have one `header`. A line may continue the message of one that has more of a header. And they have
    one `origin`: the systemd unit that failed or the place that raised an exception, if they name one.
    """

    __slots__ = ("cluster", "code", "example", "header", "is_joined", "level", "origin")

    def __init__(self, cluster: Cluster, level: Level, code: str, example: str, header: int, origin: str) -> None:
        self.cluster = cluster
        self.level = level
        self.code = code
        self.example = example
        self.header = header
        self.origin = origin
        self.is_joined = False

    @property
    def label(self) -> str:
        return f"{self.level} {self.detail}".strip()

    @property
    def level_and_code(self) -> str:
        return f"{self.level} {self.code}".strip()

    @property
    def detail(self) -> str:
        """Such as `exit 1 in nginx.service`."""
        return f"{self.code} in {self.origin}".strip() if self.origin else self.code


class Classifier:
    """Whatever is kept of a line has been redacted first."""

    def __init__(self, table: ClusterTable, redactor: Redactor) -> None:
        self._table = table
        self._redact = lru_cache(1)(redactor.text)  # A line that starts a cluster is its example too.
        self._kinds: dict[tuple[Cluster, Level, str, int, str], EventKind] = {}
        self._origins: dict[Cluster, set[str]] = defaultdict(set)
        self._codes: dict[Cluster, set[str]] = defaultdict(set)
        self._overflow, self._stray, self._blank = (Cluster((text,), text) for text in PLACEHOLDERS)

    def line(self, line: bytes) -> tuple[EventKind, re.Pattern[bytes] | None, list[str]]:
        """Also what reads the digits that matter in lines of this shape, and the words that do."""
        text = _text(line)
        entry = parse(text)
        codes = read_codes(text.encode(), entry.level_key)
        if truly := true_level(text, entry.message, entry.level):
            entry, codes = entry._replace(level=truly), Codes("", "", codes.finder)
        masked = mask(entry.message)
        level, finder = worse(entry.level, codes.level), codes.finder
        if not level and sounds_like_failure(masked):
            level = "error"
            if tallies := finder_of_tallies(entry.message, lambda rest: sounds_like_failure(mask(rest))):
                finder = finder_of_all([finder, tallies] if finder else [tallies])
                level = "" if any(tallies.findall(text.encode())) else level
        if unit := unit_of(text, entry.message) if is_complaint(level) else "":
            finder = finder_of_all([*filter(None, [finder]), finder_of_units(text)])
            unit = unit if self._redact(text) == text else _redacted_unit(self._redact(text))
        words = words_of(masked)
        cluster = self._table.find(words) if words else self._blank
        if cluster is None and self._is_full(level):
            cluster = self._overflow
        elif cluster is None:
            redacted = self._redact(text)
            cluster = self._table.learn(words, masked) if redacted == text else self._learn(parse(redacted), level)
        header = NO_HEADER if not entry.is_record else TIME_AND_LEVEL if entry.level else TIME
        kind = self._kind(cluster, level, codes.label, text, header, unit)
        telling = [] if cluster is self._overflow else _among(words, cluster, kind.cluster)
        if not text.isascii():  # The line may have its accents apart from their letters.
            telling += [unicodedata.normalize("NFD", word) for word in telling]
        finder = finder or (_LOST_IN_A_KEY if _LOST_IN_A_KEY.search(line) else None)
        return kind, finder, telling + entry.level_words.split()

    def request(self, line: bytes, method: bytes, first_digit: bytes) -> EventKind:
        """A row of an access log whose columns are known."""
        name, codes = method.decode() if method.isalpha() else "", of_status(first_digit)
        cluster = self._learn(request_entry(self._redact(name) if method else "any"), codes.level)
        return self._kind(cluster, codes.level, codes.label, _text(line))

    def joined(self, lead: bytes, summary: bytes, level: Level = "", place: str = "") -> EventKind:
        """`lead` is the line that was logged with a trace or starts a long message, if there is one."""
        if not (lead or summary):
            return self._kind(self._stray, "", "", "")
        texts = [self._redact(_text(part)) for part in (lead, summary) if part]
        entries = [parse(text) for text in texts]
        level = level or (entries[0].level if lead else "") or "error"
        entry = LogEntry(" | ".join(each.message for each in entries), level, "")
        kind = self._kind(self._learn(entry, level), level, "", " | ".join(texts), origin=self._redact(place))
        kind.is_joined = True
        return kind

    def _learn(self, redacted: LogEntry, level: Level) -> Cluster:
        masked = mask(redacted.message)
        if not (words := words_of(masked)):
            return self._blank
        if found := self._table.find(words):
            return found
        return self._overflow if self._is_full(level) else self._table.learn(words, masked)

    def _is_full(self, level: Level) -> bool:
        return len(self._table) >= MOST_CLUSTERS + _ROOM_FOR_ERRORS * is_error(level)

    def _kind(
        self, cluster: Cluster, level: Level, code: str, text: str, header: int = TIME_AND_LEVEL, origin: str = ""
    ) -> EventKind:
        cluster = cluster.current
        if code and not _has_room(self._codes[cluster], code, _MOST_CODES):
            code = "other codes"
        if origin and not _has_room(self._origins[cluster], origin, MOST_ORIGINS):
            origin = "other places"
        if not (kind := self._kinds.get(key := (cluster, level, code, header, origin))):
            example = _example(self._redact(text))
            kind = self._kinds[key] = EventKind(cluster, level, code, example, header, origin)
        return kind


def _redacted_unit(redacted: str) -> str:
    return unit_of(redacted, parse(redacted).message)


def _has_room(taken: set[str], name: str, most: int) -> bool:
    if len(taken) < most:
        taken.add(name)
    return name in taken


def _among(words: Words, cluster: Cluster, successor: Cluster) -> list[str]:
    return [*{*cluster.words, *successor.words}.intersection(words).difference(SLOTS)]


def example_of(kind: EventKind, line: bytes, redactor: Redactor) -> str:
    """This very line of a kind. The first of an event's several lines says too little."""
    return kind.example if kind.is_joined else _example(redactor.text(_text(line)))


def _example(redacted: str) -> str:
    parts = (part.rpartition(" ") for part in redacted.strip().split(" | "))  # One for each line that was joined.
    example = " | ".join([start + space + _KEY_ROW.sub(MASK, last) for start, space, last in parts])
    return example if len(example) <= _LONGEST_EXAMPLE else f"{example[:_LONGEST_EXAMPLE]} …"


def _text(line: bytes) -> str:
    return printable(shortened(line, LONGEST_LINE) if len(line) > LONGEST_LINE else line)
