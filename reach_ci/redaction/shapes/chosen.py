"""A value that a person made up, which only its place after a telling name gives away. It is masked, not reported."""

import re
from collections.abc import Iterator

from reach_ci.redaction.scan import Credential, Scan, last_group
from reach_ci.redaction.secret_names import is_password_name, names_the_secret_itself
from reach_ci.redaction.shapes.nearby import Name
from reach_ci.redaction.values import is_words, looks_chosen

_REACH = 2000
_LITERAL = r"""[bru]?(?:"([^\s"]{8,200}+)"|'([^\s']{8,200}+)'|`([^\s`]{8,200}+)`)(?![ \t]*+:)"""
_WORD = r"""([^\s"'`()\[\]{}<>=:,;|\\]{8,200}+)"""
_LAST_WORD = rf"{_WORD}(?=[ \t]*+(?:\r?\n|\Z)|[ \t]++#)"
_SIGN = r"""["']?\]?(?:: ?\w{1,20}+(?= ?=))?[ \t]{0,40}+(?::?=>?|:)[ \t]{0,40}+"""
_NEW_LINE = r"(?:#[^\n]{0,200}+)?\r?\n[ \t]{0,80}+"
_ANCHORS = r"(?:[&!][\w!-]{1,40}+[ \t]*+){0,2}+"

_NEXT_WORD = rf"""["']?[ \t]{{1,40}}+(?:[\w.-]{{1,40}}+:)?(?:{_LITERAL}|{_WORD}(?![^\s;"'`]))"""
_NEXT_ARGUMENT = rf"""["'],\s{{0,80}}+{_LITERAL}(?=\s{{0,80}}+,?\s{{0,80}}+\))"""
_WRAPPED = (
    rf"{_SIGN}(?:[(\\][ \t]*+)?(?:{_NEW_LINE})?{_LITERAL}"
    r"|>\s{0,80}+<!\[CDATA\[\s{0,80}+([^\s\]]{8,200}+)\s{0,80}+\]"
    rf"|>{_NEW_LINE}{_WORD}\s{{0,80}}+</"
    rf"|[`*]{{0,2}}+ (?:(?:is|was)(?: now| set to)?|set to):? (?:{_LITERAL}|{_LAST_WORD})"
)
_YAML_VALUE = rf"""["']?:[ \t]*+{_ANCHORS}(?:{_NEW_LINE}{_ANCHORS})?(?:{_LITERAL}|{_LAST_WORD})"""
_YAML_ITEM = rf"[ \t]*+{_NEW_LINE}- ++{_ANCHORS}(?:{_LITERAL}|{_LAST_WORD}|[^\s:]*+(?![^\r\n]))"
_LIST_ITEM = rf"[\s,]*+{_LITERAL}"
# What network services call their passwords.
_SHARED_WORD = r"(?i)(?:(?<!o)auth|community)$"
# In a sentence, these are followed by a name or an id.
_NOUN = r"(?i)secret|token|credentials?|cookie|authorization"


def after(scan: Scan, name: Name) -> Iterator[Credential]:
    single = name.text.removesuffix("s").removesuffix("S")
    is_password = is_password_name(name.text) or is_password_name(single)
    if name.telling == "possible" or not (
        is_password or names_the_secret_itself(single) or re.search(_SHARED_WORD, single)
    ):
        return
    for match in _places(scan.text, name):
        found = scan.found(last_group(match), "assignment", name.text, is_doubtful=True)
        # Under any other name, `db-login-2` says where the secret is kept.
        if match.lastindex and looks_chosen(found.value) and (is_password or not is_words(found.value)):
            yield found


def _places(text: str, name: Name) -> Iterator[re.Match[str]]:
    is_key = not name.lead.strip(" \t-\"'")
    patterns = {
        _WRAPPED: True,
        _YAML_VALUE: is_key,
        _NEXT_ARGUMENT: bool(re.search(r"""\(["'][\w.]*+\Z""", name.lead)),
        _NEXT_WORD: not re.fullmatch(_NOUN, name.text) and name.text.lower() != "pass",
    }
    stop = name.end + _REACH
    for pattern, applies in patterns.items():
        if applies and (match := re.compile(pattern).match(text, name.end, stop)):
            yield match
    if opening := re.compile(rf"{_SIGN}(\[)?").match(text, name.end):
        item, at = re.compile(_LIST_ITEM if opening[1] else _YAML_ITEM), opening.end()
        while match := item.match(text, at, stop):
            yield match
            at = match.end()
