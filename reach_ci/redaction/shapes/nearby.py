"""A value that stands some way after its telling name: in a default, a directive, the next field or a block below."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from reach_ci.redaction.scan import Credential, Scan, last_group
from reach_ci.redaction.secret_names import Telling, is_about_something, is_password_name, names_the_secret_itself
from reach_ci.redaction.values import (
    is_compound_key,
    is_hexadecimal,
    is_protected,
    is_reference,
    is_words,
    looks_generated,
    looks_random,
)


class Name(NamedTuple):
    """A telling name. `lead` stands before it on its line."""

    text: str
    telling: Telling
    lead: str
    end: int


_REACH = 240
_BLOCK_REACH = 2000
_MOST_ROWS = 30
_MOST_LOOKS = 3
# A literal is one value, whatever marks it holds.
_CANDIDATE = r"""(?<=["'`])[^\s"'`\\/{}:]{8,}+(?=\\?["'`])|(?<![\w+])[\w+][\w+/!#%^*@~$-]{7,}+=*+"""
_FALLBACK = r"""(?:\|\||\?\?|\?:| or|["'],|\) \{) ?["']\Z|\$\{[\w.]++:[-=]?\Z"""
_OWN_NAME = r"""([A-Za-z_][\w-]*+)\\?["']?[ \t]*+(?:=>?|:(?!-))[ \t]*+[bru]?\\?["'`]?\Z"""
_NEUTRAL = ("value", "default", "defaultvalue", "default_value", "fallback", "data", "string", "content", "pass")
_FETCHES = r"(?i)(?:get|fetch|read|load|find|lookup|hash|decrypt|import|require)\w*+\(\W{0,3}\Z"

# The name is the value of one field, and the secret that of the next.
_IN_A_NAME_FIELD = r"""(?i)(?:name|key|variable|param\w*)["']?[ \t]*+[:=> ][ \t]*+["']?[\w./:-]*+\Z"""
_VALUE_FIELD = (
    r"""(?s)(?:["'][^<>]{0,80}+>(?=[^<\s])|(?:</\w+>)?(?:(?!\b(?:name|variable)\b|key\W{1,2}\w|/>|\}).){0,200}?"""
    r"""(?:(?:value|\bdefault)["']?[ \t]*+[:=>][ \t]*+|<string>))(?:"([^"\n]++)"|'([^'\n]++)'|([^\s<,"'}]++))"""
)
_FIELD_BEFORE = (
    r"""value(?:(?<=- value)|(?<=\{"value)|(?<=<add value))["']?[:=] ?["']?([^\s"',]++)["']?,?\s++"""
    r"""["']?(?:name|key)["']?[:=] ?["']?[\w.:]*+\Z"""
)
# The line ends where a value should start. In the first group, what follows is text and nothing else.
_GOES_ON = (
    r"""(?:["']?[ \t]*+[:=][ \t]*+([|>][+-]?\d?|<<[-~]?["']?\w++["']?|\"{3}|'{3})"""
    r"""|[^\w\n]{0,40}?[:,{>][ \t]*+|.*[(\[=\\])\r?\n"""
)
_OPTION_GOES_ON = r"""["']?,?[ \t]*+\\?()\r?\n"""
_QUOTED_ROWS = r"""(?:\n(?![ \t]*+(?:[A-Z_]++\r?(?:\n|\Z)|["']{3}))[^\n"']*+){0,40}+"""
# Nothing but marks, a word such as "is", or a user stands between the name and the value.
_DIRECTIVE = r"""["']?[^\w\n]{1,40}?(?:(?:is|was|to|set to|\d|[\w.-]++[:%]|ascii|plain|simple|str)[ \t:]{0,2}+)?\Z"""


class Lookout:
    """Looks past names in the order of the text, through a block once and through a line a few times at most."""

    def __init__(self, scan: Scan) -> None:
        self._scan = scan
        self._line_seen = self._block_seen = self._looks = 0

    def after(self, name: Name) -> Iterator[Credential]:
        scan, text = self._scan, self._scan.text
        self._looks = self._looks + 1 if name.end < self._line_seen else 0
        if self._looks >= _MOST_LOOKS:
            return
        is_sure = name.telling == "sure" or (name.telling == "likely" and is_password_name(name.text))
        if is_sure and re.search(_IN_A_NAME_FIELD, name.lead[-40:]) and (found := _next_field(scan, name)):
            yield found
            return
        stop = scan.line_end(name.end, _REACH)
        if not self._looks:  # On a long line, a later name has to see further.
            self._line_seen = stop if stop - name.end < _REACH else stop - _REACH // 2
        may_open = name.telling != "possible" and name.end >= self._block_seen
        goes_on = _OPTION_GOES_ON if name.text.startswith("-") else _GOES_ON
        if may_open and (opening := re.compile(goes_on).match(text, name.end, stop + 1)):
            indent = len(name.lead) - len(name.lead.lstrip()) - name.text.startswith("-")
            self._block_seen = stop = _end_of_block(text, stop, indent, is_quoted=(opening[1] or "|")[0] not in "|>")
            rows = text[opening.end() : stop].strip() if opening[1] and is_sure else ""
            # Under `credentials: |` there may be a whole file, of which only parts are secret.
            if rows and not is_reference(rows) and not re.search(r"[:=] |-----", rows):
                start = text.find(rows, opening.end())
                yield scan.found((start, start + len(rows)), "assignment", name.text, is_doubtful="\n" in rows)
                return
        yield from _random_words(scan, name, stop)


def _next_field(scan: Scan, name: Name) -> Credential | None:
    start = name.end - len(name.text)
    # Where fields are in another order, the record starts with its value.
    field = re.compile(_FIELD_BEFORE).search(scan.lower, max(0, start - _REACH), start)
    if not (field := field or re.compile(_VALUE_FIELD).match(scan.lower, name.end)):
        return None
    found = scan.found(last_group(field), "assignment", name.text)
    value = found.value
    is_chosen = is_password_name(name.text) and len(value) >= 6 and value.isalnum() and not value.istitle()
    return found if (is_chosen or looks_generated(value)) and not is_reference(value) else None


def _end_of_block(text: str, start: int, indent: int, *, is_quoted: bool) -> int:
    """The lines that are indented further or are items, or one word alone. Quoted text goes on to what closes it."""
    if is_quoted:
        block = re.compile(_QUOTED_ROWS).match(text, start, start + _BLOCK_REACH)
        return block.end() if block else start
    for number, row in enumerate(text[start : start + _BLOCK_REACH].split("\n", _MOST_ROWS + 1)[1 : _MOST_ROWS + 1]):
        is_further_in = len(row) - len(row.lstrip(" \t-")) > indent
        if not is_further_in and (number or not re.fullmatch(r"""\s*+[\w"'][^\s:=]*+=*+\r?""", row)):
            break
        start += len(row) + 1
    return start


def _random_words(scan: Scan, after: Name, stop: int) -> Iterator[Credential]:
    name, telling, lead, at = after
    text, candidates = scan.text, re.compile(_CANDIDATE)
    for cut in candidates.finditer(text, at, stop + 1):
        if cut.end() < stop and not looks_generated(cut[0]):
            continue
        takes_chosen = is_password_name(name) and (telling == "sure" or lead.endswith(("'", '"')))
        match = candidates.match(text, cut.start(), cut.start() + _BLOCK_REACH) or cut
        start, word, between = match.start(), match[0], text[at : cut.start()]
        if "/" in word and "://" in between.rpartition(" ")[2]:  # The secret of a URL is a part of its path.
            word = max(word.split("/"), key=len)
            start += match[0].index(word)
        is_random = looks_random(word) and not is_words(word)
        if not (is_random or (takes_chosen and _is_chosen(lead, between, word))) or between.endswith(
            ("@", "$", "${", "\\")
        ):
            continue
        if (is_sure := _belongs(name, telling, lead, between, word)) is not None:
            is_sure = is_sure and telling != "possible" and not _is_marked_harmless(between, word)
            yield scan.found((start, start + len(word)), "assignment", name, is_doubtful=not is_sure)


def _is_chosen(lead: str, between: str, word: str) -> bool:
    """People choose passwords, so right after the name or as its default, one need not look random."""
    if not looks_generated(word) or "pass" in word.lower() or is_reference(word):
        return False
    # In a list of fields, the next one would pass for a default.
    is_default = re.search(_FALLBACK, between) and not (is_words(word) and "," in between and "(" not in lead[-3:])
    return bool(is_default or re.fullmatch(r"""[ \t]++["']?""", between))


def _is_marked_harmless(between: str, word: str) -> bool:
    """Whether the word is only a part of a pointer, a hash or an encrypted value."""
    whole = re.split(r"""[\s"']""", between[-_REACH:])[-1].lstrip("=:") + word
    return is_protected(whole) or (is_reference(whole) and not re.search(_FALLBACK + r"|^=?<", between))


def _belongs(name: str, telling: Telling, lead: str, between: str, word: str) -> bool | None:
    """True if the word is surely the name's value, False if it may be, None if it is something else's."""
    is_below, is_literal = "\n" in between, bool(re.search(r"""["'`][^\s"'`]*+\Z""", between[-120:]))
    if telling == "possible" and is_compound_key(word):
        return None
    if re.match(_DIRECTIVE, between) and not between.startswith((".", "/")):
        is_sentence = lead.strip() and name.isalpha() and between.isspace() and not is_password_name(name)
        if is_sentence and is_hexadecimal(word):  # There it is as often the token's id.
            return None if len(word) < 20 or telling == "possible" else False
        if "(" in between and not names_the_secret_itself(name) and is_hexadecimal(word):
            return None
        return not re.search(_FETCHES, name + between)
    if "); " in between:  # Another statement.
        return None
    if telling == "possible":
        return False if is_literal and re.fullmatch(r"[^\n,;]{0,40}", between) and "=" in between else None
    own = re.search(_OWN_NAME, between[-60:])
    if own and own[1].lower() not in _NEUTRAL and not re.search(r"\$\{[\w.]++:\Z", between):
        return False if is_below and not is_about_something(own[1]) else None
    if is_below:
        return bool(own) or (between.count("\n") == 1 and (telling == "sure" or not is_hexadecimal(word)))
    if "://" in between:
        return False if re.match(r"""["']?[ \t]*+[:=][ \t]*+["']?\w++://\S*+\Z""", between) else None
    if is_literal or own or re.search(r":[-=]?\Z|\[CDATA\[\Z", between):
        is_assigned = bool(re.match(r"""["'\])]*+[ \t]*+(?:[:=,|?(]|or |[\w<>\[\]& ]{1,30}+=)|>""", between))
        return is_assigned and not re.search(_FETCHES, between) and not (is_hexadecimal(word) and "-" in word)
    return None
