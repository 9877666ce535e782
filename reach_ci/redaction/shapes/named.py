"""The value that follows a telling name, in any syntax."""

import re
from collections.abc import Iterator

from reach_ci.redaction.scan import NAME_CHARACTERS, Credential, Scan, last_group
from reach_ci.redaction.secret_names import SECRET_STEMS, how_telling, is_password_name
from reach_ci.redaction.shapes import chosen, plain_words
from reach_ci.redaction.shapes.nearby import Lookout, Name
from reach_ci.redaction.values import is_common_word, is_reference, looks_generated, looks_random

# Most names in code are only used, and nothing follows that could be their value.
_REST_OF_NAME = r"[\w-]{0,40}+(?!\.\w++[ ,.)\n]|\),?\n|, \w{1,7}\b|\):\n)"
# What ties a name to its value. A tie outside the group is as often mere neighbourhood.
_TIE = (
    r"""(?:\\{0,3}["'][\])]?)?(?:"""
    r"""(?:(?:: ?| | as )&?(?:'static )?str(?:ing)?\??(?= ?=)|\[\d*\])?"""
    r"""([ \t]{0,40}+(?::=|\?=|=>|<-|%3d|=(?!=)|:(?!:))[ \t]{0,40}+|\r?\n {0,40}+value: |\((?=["']))"""
    r"""|(?<=["']), {0,40}+(?=["'])| [=!]==? |>(?=[^<\s]{1,200}+</)|[ \t]{1,40}+(?=[^\s=:]{8}))"""
)
_QUOTED = r"""[bruN@]?(?:"((?:\\.|[^"\\\n])*+)"|'([^'\n]*+)'|`([^`\n]*+)`|\\{1,3}"([^"\\\n]*+)\\{1,3}")"""
_BARE = r"""(?:[^\s&,;"'`\\()\[\]{}<>=]++|&(?=\w)(?![\w.%-]*+[=;]))*+=*+"""
_REST_OF_LINE = r"(?:[ \t]*+[^\s#]\S*+)*+"
_ONLY_WORD = r"""[^\s"'`]\S{7,200}+(?<![,;{(\[])(?=[ \t]*+(?:\r?\n|\Z| #))"""
_LINE_START = r"[ \t#]*+(?:export +|- |[\w.-]*\.)?"
_MEMBER = r"[$@:*!]*[A-Za-z_][\w$]*+(?:(?:[?!]?\.|::|->)[A-Za-z_][\w$]*+)++[-!?.:]?"
# These say little without the word before them, as in `api.key` and `API key`.
_VAGUE = ("key", "pass")
# After PASS, this makes it a test runner's verdict.
_TEST_NAME = r":? ++(?:Test[A-Z_]|test[-_]|[\w/.-]{1,200}\.(?:sh|t|test|py|c|cc|[jt]sx?)\s)"


def find(scan: Scan) -> Iterator[Credential]:
    for stem in filter(scan.words.__contains__, SECRET_STEMS):
        rest_of_name, lookout, done = re.compile(_REST_OF_NAME), Lookout(scan), 0
        while (at := scan.lower.find(stem, done)) >= 0:
            rest = rest_of_name.match(scan.lower, at + len(stem))
            done = rest.end() if rest else at + len(stem)
            if not rest or not (name := _name(scan, at, done)):
                continue
            tie = re.compile(_TIE).match(scan.lower, name.end)
            done, found = _tied_value(scan, name, tie) if tie else (done, None)
            if found:
                yield found
            if not found or found.kind == "word":
                yield from lookout.after(name)
                yield from chosen.after(scan, name)


def _name(scan: Scan, at: int, end: int) -> Name | None:
    before = scan.before(at)
    lead = before.rstrip(NAME_CHARACTERS)
    text = scan.text[at - len(before) + len(lead) : end]
    if lead.endswith("%") and text[:2].upper() in ("3F", "26"):  # In a URL that is itself part of one.
        lead, text = lead + text[:2], text[2:]
    if text.lower() in _VAGUE and lead[-1:] in (".", " ", ":"):
        longer = lead[len(lead[:-1].rstrip(NAME_CHARACTERS)) :] + text
        if how_telling(longer) != how_telling(text) and (lead[-1] != " " or text != "pass"):
            lead, text = lead[: len(lead) + len(text) - len(longer)], longer
    if text == "PASS" and (lead.endswith("--- ") or re.compile(_TEST_NAME).match(scan.text, end)):
        return None
    telling = how_telling(text)
    return Name(text, telling, lead, end) if telling else None


def _tied_value(scan: Scan, name: Name, tie: re.Match[str]) -> tuple[int, Credential | None]:
    """Where to search on, and the value if it is a secret."""
    text, sign, gap = scan.text, tie[1] or "", scan.text[name.end : tie.end()]
    starts_line = bool(sign) and bool(re.fullmatch(_LINE_START, name.lead))
    is_setting = scan.is_env_file and "=" in sign and starts_line
    quoted = re.compile(_QUOTED).match(text, tie.end())
    match = quoted or re.compile(_REST_OF_LINE if is_setting else _BARE).match(text, tie.end())
    assert match
    start, end = last_group(match)
    is_whole = bool(quoted) or is_setting
    if starts_line and not is_whole and (word := re.compile(_ONLY_WORD).match(text, start)) and word.end() > end:
        is_whole = _is_password_with_marks(word[0])
        end = word.end() if is_whole else end
    value = text[start:end]
    is_tied = bool(sign) or gap == ">" or name.lead.strip() == "ENV"
    if (
        not value
        or is_reference(value)
        or (not is_whole and _is_code(value, gap, text[end : end + 1]))
        or (name.telling == "possible" and re.match(r"[A-Za-z][a-z]{2,}+[-_/:]\w++[-_/:.]", value))
    ):
        is_secret = False
    elif gap.isspace() and not is_tied:
        is_secret = name.text[0] == "-" and looks_random(value)
    elif name.telling != "sure" or not is_tied:
        is_chosen = is_tied and is_password_name(name.text) and looks_generated(value)
        is_secret = is_chosen or looks_random(value.replace(" ", "") if quoted and len(value) >= 32 else value)
    else:
        is_secret = is_setting or _is_secret_literal(name.text, gap, value, quoted=bool(quoted))
    if is_secret:
        is_signed_url = name.text == "sig" and name.lead.endswith(("?", "&"))
        is_doubtful = name.telling == "possible" and not (is_signed_url or (is_setting and name.text.endswith("_KEY")))
        return end, scan.found((start, end), "env" if is_setting else "assignment", name.text, is_doubtful=is_doubtful)
    # A quoted value may hold assignments of its own, as a connection string does.
    plain = plain_words.after(scan, name.text, name.end)
    return start if quoted else max(start, (plain.end if plain else end) - 40), plain


def _is_password_with_marks(word: str) -> bool:
    """Whether the only word after a name is one value, though it has brackets or the like."""
    if re.search(r"""["'`]|[;,&]\w++=.|^[\w.$:>-]++[(\[<].*[)\]>]$""", word):
        return False
    return looks_random(word) or any(map(looks_random, re.findall(r"\w{12,}", word)))


def _is_secret_literal(name: str, gap: str, value: str, *, quoted: bool) -> bool:
    """Plain words count only where they can hardly be anything else."""
    if re.fullmatch(r"(?:[a-z]++\d?[_-])++(?:token|secret|key)|0x[0-9a-fA-F]{1,16}", value):
        return False
    if gap == "(":  # Any other call may as well fetch a secret by its name.
        return looks_generated(value) and name.lower().startswith(("set", "with"))
    if looks_generated(value):
        return True
    is_exported = name.isupper() and gap in ("=", " ") and len(value) >= 4 and not value.isupper()
    is_password = quoted and is_password_name(name) and len(value) >= 6 and " " not in value
    return (is_exported or (is_password and "pass" not in value.lower())) and not is_common_word(value)


def _is_code(value: str, gap: str, following: str) -> bool:
    """Whether an unquoted value is an expression, given what stands between it and its name, and what comes next."""
    if gap == ">":  # The text of an XML element.
        return False
    if following in ("(", "[", "{", "<") or (value[-1] == "=" and following.strip(" \t\r\n&,;\"'`\\)")):
        return True
    if gap != "=" and re.fullmatch(r"[A-Za-z][a-z]++\d++(?:[A-Z][a-z]{2,}+)++[!?:]?", value):  # Uint8Array
        return True
    if looks_random(value) and (len(value) >= 20 or "." not in value):
        return False
    if re.fullmatch(_MEMBER, value):
        return True
    if not re.fullmatch(r"[$@:*!]*[A-Za-z_][\w$]*+[-!?:]?", value):
        return False
    if gap == "=":
        return following in (",", ")")
    return following in (",", ")", ";") or "_" in value or not any(map(str.isdigit, value))
