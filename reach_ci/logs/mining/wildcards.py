"""Replace what is plainly a value with `<*>`, and split what is left into words."""

import re
import unicodedata
from collections.abc import Container
from itertools import count

from reach_ci.logs.mining.vocabulary import is_name
from reach_ci.logs.parsing.lazy import lazy
from reach_ci.logs.parsing.levels import ALARM_WORDS, sounds_like_failure
from reach_ci.logs.parsing.timestamps import MONTHS, WEEKDAYS
from reach_ci.redaction.credentials import MASK

VALUE = "<*>"
MOST_WORDS = 60

_QUOTED = lazy(r"""(?<![\w"'])(?:"[^"]{0,200}"|'[^']{0,200}'|`[^`]{0,200}`)(?!\w)""")
_PART = r"[\w$%+@~#*-]"
_VALUES = lazy(
    rf"""(?<!{_PART})(?![ ]|(?![a-f]{{6}}|true|false|null|nil)[a-z]{{3,}}+(?:[ ,]|$))(?: # no plain word
      [a-zA-Z][\w.+]*+://[^\s"'<>]*+                                          # URL
    | (?:[A-Za-z]:)?[\w$%+@~.-]*+[/\\][^\s"'<>()\[\]{{}},;|]++                # path
    | (?:{_PART}++\.)*?[A-Za-z_$%+@~\#*-]*+\d{_PART}*+(?:\.{_PART}++)*+       # anything with a digit
    | [\w.+\u00c0-\u052f-]++@[\w.-]++                                         # address
    | (?:[a-z_-]++(?:\.[a-z_-]++)++|(?:[\w-]++\.)++[a-z]{{2,4}})(?![\w(]|\.\w) # host or file
    | (?:[a-f]{{6,}}|[A-F]{{6,}}|(?<=:)[a-fA-F]{{2}}|[a-fA-F]{{2}}(?=:\w)|{"|".join(MONTHS + WEEKDAYS)}
        |(?i:true|false|null|nil))(?!{_PART})
    )""",
    re.VERBOSE | re.ASCII,
)
_ASSIGNED = lazy(r"(?<=[\w>])=(?:([A-Za-z_][\w.@+-]*+)(?![=(])|(?=\s+\w+=|\s*$|[,;]))")
_OUTCOMES = ("status", "state", "result", "res", "outcome", "reason", "cause", "error", "err", "level", "event")
_NAMED = lazy(r"\b((?i:user(?:name)?|host(?:name)?|account|tenant|customer):? )([A-Za-z]\w*+(?:[.-]\w++)*+)")
_UNITS = r"(?i:[kmgt]i?b|b|bytes?|[mnuµ]?s|m?secs?|seconds?|mins?|minutes?|hours?|[ap]m)|UTC|GMT|[A-Z]{1,2}[SD]T"
_LETTER = r"[^\W\d]"
_WORD = re.compile(
    rf"<\*>(?:(?:[^\w<]|<(?!\*))*+(?:<\*>|(?:{_UNITS})\b(?!=)))*+|({_LETTER}\w*+(?:[.'$-]{_LETTER}\w*+)*+)"
)
_RUN = lazy(r"<\*>(?:[ ,:;/.-]{0,2}<\*>)+")


def mask(message: str) -> str:
    text = unicodedata.normalize("NFC", message).replace(MASK, VALUE)
    if '"' in text or "'" in text or "`" in text:
        text = _QUOTED.sub(_unless_a_sentence, text)
    text = _VALUES.sub(VALUE, text)
    if "=" in text:
        text = _ASSIGNED.sub(_unless_a_bad_outcome, text)
    lower = text.lower()
    if "user" in lower or "host" in lower or "account" in lower or "tenant" in lower or "customer" in lower:
        return _NAMED.sub(lambda match: match[1] + VALUE if is_name(match[2]) else match[0], text)
    return text


def _unless_a_bad_outcome(match: re.Match[str]) -> str:
    is_outcome = match.string[: match.start()].lower().endswith(_OUTCOMES)
    return match[0] if is_outcome and (match[1] or "").lower() in ALARM_WORDS else f"={VALUE}"


def _unless_a_sentence(match: re.Match[str]) -> str:
    quoted = match[0]
    is_reason = match.string.endswith(("error=", "err=", "reason=", "cause="), 0, match.start())
    is_sentence = quoted.count(" ") > 1 or (" " in quoted and (is_reason or sounds_like_failure(quoted)))
    is_key = match.string.startswith(":", match.end()) and match.string[: match.start()].rstrip()[-1:] in ("{", ",")
    return quoted if is_sentence or is_key else f"{quoted[0]}{VALUE}{quoted[0]}"


def words_of(masked: str) -> tuple[str, ...]:
    """Values in a row, with their units, are one word, so a list's length makes no difference."""
    if masked.replace(" ", "").isalpha():
        return tuple(masked.split()[:MOST_WORDS])
    return tuple([word or VALUE for word in _WORD.findall(masked)[:MOST_WORDS]])


def readable(masked: str, hidden: Container[int] = ()) -> str:
    """The text of a cluster, with the words at the positions `hidden` masked as well."""
    positions = count()
    if hidden:
        masked = _WORD.sub(lambda match: VALUE if next(positions) in hidden and match[1] else match[0], masked)
    return _RUN.sub(VALUE, " ".join(masked.split()))
