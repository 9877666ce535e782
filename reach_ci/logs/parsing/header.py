"""Take the time, host, program, thread, logger and level off the front of a text line."""

import re

from reach_ci.logs.parsing.dialects import Header, read_dialect, read_postgres
from reach_ci.logs.parsing.lazy import lazy
from reach_ci.logs.parsing.levels import LEVEL_WORDS, Level, level_of, worse
from reach_ci.logs.parsing.timestamps import MONTHS, WEEKDAYS

_CALENDAR = "|".join(MONTHS + WEEKDAYS)
_NAMES = "|".join(word for word in LEVEL_WORDS if len(word) > 1)
_BRACKETS = r"\[(?:[^\[\]]|\[[^\[\]]*+\])*+\]"

_TIME = (
    r"(?:(?<![\d:])\d\d?:\d\d?:\d\d?|\b\d{4}[-/.]\d\d[-/.]\d\d(?:[T _-]\d\d[:.]\d\d(?:[:.]\d\d)?)?"
    r"|(?<![^\s\[|])1\d{9}\b|^\d{6} \d{6}|^\[ *\d+\.\d+(?=\]))"
    r"[\d.,:+Z-]*+(?: (?:[AP]M|UTC|GMT|[A-Z]{1,2}[SDE]T|[+-]\d{4}|\d{4}(?=\]))\b)*\]?"
)
_FIRST_TIME = lazy(_TIME)
_PLAIN_WORD = lazy(rf"(?<!\S)(?!(?:{_CALENDAR}|{_NAMES.upper()})\b)[^\W\d_]+:?(?!\S)")

# What may stand between two parts of a header: anything but a word of a sentence.
_FIELD = rf"(?:{_BRACKETS}|(?<=[-|] )\w+(?= +[-|] )|(?:{_CALENDAR})\b|(?![A-Za-z][a-z]*+[:,]?\s)[^\s|\[]++)"
# "Alert:" starts a sentence, and "Failed: 0" is a tally.
_NO_LEVEL = r"[Aa]lert:|^ALERT:|(?:[A-Z]?[a-z]++|^[A-Z]++): \d++(?:$|[,;]? ++\w++: \d)"
_LEVEL = (
    rf"(?!{_NO_LEVEL})(?:[\[<(] *(?:\w+:|[\w #-]{{1,40}}/(?=[A-Z]{{4}}))?((?i:{_NAMES})|[DIWEF]) *[\]>)]"
    rf"|(?:\w++\.)?(?=[A-Z]{{3}})({_NAMES.upper()})(?![\w=.'-])"
    rf"|(?=[A-Za-z]++(?::|\t|  | [-|\[]))((?i:{_NAMES}))\b|(?<=\d )([VDIWEF])(?=[ /])|(?<=[\dZ] )([DIWE])!)"
)
_NEXT_LEVEL = lazy(rf"[\s|:,-]*+{_LEVEL}")
_LATER_LEVEL = lazy(rf"(?:[\s|]*+{_FIELD}){{1,6}}?[\s|]*+{_LEVEL}")
_LEVEL_BEFORE_TIME = lazy(rf"(?<![\w.-])(?:{_LEVEL}|([IWEF])(?=\d{{4}} |, \[))")
_LATER_TIME = lazy(rf"(?:[\s|]*+{_FIELD}){{0,4}}?[\s|]*+\[?{_TIME}")
_PROGRAM = lazy(r" +(?:[^\s:\[]+ +){0,3}[^\s:\[]+\[\d+\](?: \([^()]*\))?:")
_SYSLOG_DATE = lazy(r"[^\W\d]{3,5}\.? +\d\d? \d\d:\d\d:\d\d[\d.]*$")
_SYSLOG_NAMES = lazy(r" \S+(?: +[^\s:]+:(?= |$))?")
_ISO_SYSLOG_NAMES = lazy(r"(?<=[+-]\d\d:\d\d) [a-z][\w.-]* [a-z][\w./-]*:(?= )")
_CONTAINER = re.compile(
    r"[\w.-]++ ++\| (?=\S*\d|[\[{ ]|[A-Z]+\b)|\S++ std(?:out|err) [FP] |<\d{1,3}>(?:1 (?:\S+ ){6})?"
)
_LOGGER = r"(?![\w.$]*(?:Error|Exception)\b)[\w$]++(?:\.[\w$]++)++(?::\d+)?(?: *+[:\]](?=\s)| +-(?= )|(?= \[))"
_TRAILING_FIELDS = lazy(rf"(?:[\s|:,-]++|[^\s\[\]]*+\]|{_BRACKETS}|{_LOGGER}|\d++(?= \S+:\d+\]))*+")
_RUBY = lazy(r"[DIWEFA], \[[^\]]{15,50}\] +([A-Z]{3,5}) -- [^\[]{0,100}?:(?: |$)(?:\[[^\]]*+\] )*+")
# The journal calls all that a program prints "info", so there the program's own level follows its name.
_JOURNAL = lazy(
    rf"(?<=:\d\dZ INFO) [\w@.()/-]+:"
    rf'(?= (?:{{"|\[?(?:{_NAMES.upper()})\b|[a-z]{{4}}: \S+\[\d|[IWEF]\d{{4}} |(?:level|time|ts)=))'
)
# Those of klog and HAProxy, which are read as a line of their own.
_OWN_HEADER = lazy(r" ++(?=[IWEF]\d{4} \d\d:|\[[A-Z]++\] ++[\d/ ]*+\(\d++\) : )")
# klog quotes the message, which its fields follow.
_QUOTED_MESSAGE = lazy(r'"((?:[^"\\]|\\.)++)"(?=$| [\w.-]+=)')
# Most messages are looked at twice, since what is under one header may have another. Plain words have none.
_PLAIN_WORDS = re.compile(r"(?!npm )[A-Z]?[a-z]++(?: [a-z]++)*+\.?")
_WORD = re.compile(r"[^\W\d_]")
# Every time has this near its start, and it is found several times faster.
_HINT_OF_A_TIME = re.compile(r"[0-9](?::\d\d?:|\d{3}[-/.]\d\d[-/.]|\d{5}|\.\d++\])")
_BEFORE_A_HINT = 16
_REACH = 120


def split_header(line: str) -> Header:
    if _PLAIN_WORDS.fullmatch(line):
        return Header(line, "", "", is_record=False)
    at = container.end() if (container := _CONTAINER.match(line)) else 0
    line = line[at:]
    if line.startswith("{"):
        return Header(line, "", "")
    if ruby := _RUBY.match(line):
        return Header(line[ruby.end() :], level_of(ruby[1]), ruby[1])
    if dialect := read_dialect(line):
        return dialect
    header = _common_header(line)
    return header if header.level else read_postgres(line) or header


def _common_header(line: str) -> Header:
    at = after_time = _after_time(line)
    if not (at or _NEXT_LEVEL.match(line)):
        return Header(line, "", "", is_record=False)
    first = None if line[:4].isdigit() and line[4:5] == "-" else _LEVEL_BEFORE_TIME.search(line, 0, at)
    spelt = [_spelling(first)] if first else []
    # A second level is a word of the message, unless a program's name shows the first to be its carrier's.
    level: Level = level_of(spelt[0]) if spelt else ""
    is_open = not spelt
    for _ in range(5):
        if own := _OWN_HEADER.match(line, at):
            return Header(line[own.end() :], level, " ".join(spelt))
        can_skip = at and not spelt
        if match := _NEXT_LEVEL.match(line, at) or (can_skip and _LATER_LEVEL.match(line, at)):
            spelt.append(word := _spelling(match))
            if is_open or (at == after_time and word.isupper()):
                level = worse(level, level_of(word))
            at, is_open = match.end(), False
        elif match := at and (
            _PROGRAM.match(line, at) or _ISO_SYSLOG_NAMES.match(line, at) or _JOURNAL.match(line, at)
        ):
            at, is_open = match.end(), True
        elif match := can_skip and _HINT_OF_A_TIME.search(line, at) and _LATER_TIME.match(line, at):
            at = _after_syslog_names(line, match.end())
        else:
            break
    trailing = _TRAILING_FIELDS.match(line, at) if at else None
    starts = (trailing.end() if trailing else at, at)
    message = next((line[start:] for start in starts if _WORD.search(line, start)), line[at:])
    if level and (quoted := _QUOTED_MESSAGE.match(message)):
        message = quoted[1].replace('\\"', '"') + message[quoted.end() :]
    return Header(message, level, " ".join(spelt), bool(after_time))


def _spelling(match: re.Match[str]) -> str:
    return match[match.lastindex or 0]


def _after_time(line: str) -> int:
    """Where the header's time ends, or 0. A time that follows a few words is part of a sentence."""
    if not (hint := _HINT_OF_A_TIME.search(line, 0, 2 * _REACH)):
        return 0
    if (
        not (match := _FIRST_TIME.search(line, max(0, hint.start() - _BEFORE_A_HINT), 2 * _REACH))
        or match.start() > _REACH
    ):
        return 0
    if not match.start():
        return _after_syslog_names(line, match.end())
    before = line[: match.start()]
    words = len(_PLAIN_WORD.findall(before))
    if len(before.split()) > 6 or words > (3 if line[0].isdigit() else 1) or re.search(r"[={\"]", before):
        return 0
    if words and not _WORD.search(line, match.end()):
        return 0
    return _after_syslog_names(line, match.end())


def _after_syslog_names(line: str, at: int) -> int:
    if (
        line[max(0, at - 1) : at] != "Z"
        and _SYSLOG_DATE.search(line, max(0, at - 30), at)
        and not _NEXT_LEVEL.match(line, at)
    ):
        names = _PROGRAM.match(line, at) or _SYSLOG_NAMES.match(line, at)
        return names.end() if names else at
    return at
