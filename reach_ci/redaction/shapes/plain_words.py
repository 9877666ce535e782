"""Whatever follows `password=`. In what a program prints that is the password, however plain it looks."""

import re

from reach_ci.redaction.scan import Credential, Scan, last_group
from reach_ci.redaction.values import is_variable

_NAME = r"(?i)(?:pass(?:word|wd|phrase)|(?:db|user|[._-])pass|pwd|secret|token|api[_-]?key)$"
_TOLD = (
    r"""(?:=(?![=/>])|%3d|(?:(?<=password)|(?<=passwd)|(?<=phrase)|(?<=pass))"""
    r"""(?:(?:\\{0,3}["'])? ?: +|\\{0,3}["']:(?=\\{0,3}["'])| += +(?=\S++\r?(?:\n|\Z))|>(?=[^<\s]++</))|( +)(?!-))"""
    # Quotes are escaped where the text stands in JSON, or in JSON within JSON.
    r"""(?:"([^"\n]{1,200})"|'([^'\n]{1,200})'|\\{1,3}"([^"\n]{1,200}?)\\{1,3}["]"""
    r"""|([^\s"'`&;,]{1,200}?(?=</)|[^\s"'`&;,]{1,200}+))"""
)
# Types, keywords and the starts of sentences.
_NO_PASSWORD = (
    r"(?i:\W*+(?:str|string|bytes|any|bool|int|text|optional|none|null|nil|undefined|true|false|yes|no|not|is|was|has"
    r"|must|should|may|can|cannot|a|an|the|this|too|if|or|and|to|in|for|required|invalid|missing|expected|unknown"
    r"|value|await|new|option|flag)?[\W]*+)|[A-Z]++|[~^]?\d++\.\d++\.\d++|[\w.$:>-]*?[A-Za-z_>][(\[<].*|[(\[{<$].*"
)
_NAMES_A_SECRET = r"(?i)[a-z_.$@:*&>-]*(?:pass|pwd?|secret|token|key)[a-z_.]*+"


def after(scan: Scan, name: str, end: int) -> Credential | None:
    if not re.search(_NAME, name) or not (match := re.compile(_TOLD).match(scan.lower, end)):
        return None
    start, stop = last_group(match)
    value = scan.text[start:stop]
    if (match[1] and not name.startswith("--")) or is_variable(value) or re.fullmatch(_NO_PASSWORD, value):
        return None
    is_bare = match.lastindex == 5
    word = value.rstrip(")]}:") if is_bare else value
    # As in `connect(password=new_password)`, which no log is likely to hold and much code does.
    is_listed = word != value or scan.text.startswith(",", stop) or scan.text[end] in ": " or not word.isalpha()
    if is_bare and is_listed and re.fullmatch(_NAMES_A_SECRET, word):
        return None
    return scan.found((start, start + len(word)), "word", name, is_doubtful=True)
