"""A credential that a protocol or a language introduces with words of its own."""

import re
from collections.abc import Iterator

from reach_ci.redaction.scan import Credential, Scan, last_group, matches
from reach_ci.redaction.values import is_reference, looks_generated

_SQL_TEXT = r"""(?:[ne]?'((?:[^'\n]|''){1,200}+)'|\\?"([^"\\\n]{1,200}+)|([^\s;'"]{1,200}+))"""
# By how it starts, in lower case: its name, and the rest, whose last group is the secret.
_PHRASES = {
    "authorization": ("Authorization", r"\W{1,8}[a-z][\w-]{2,20} ([a-z0-9._~+/=-]{12,}+)"),
    "identified ": ("IDENTIFIED BY", rf"(?:(?:with|via) \w{{1,40}} )?(?:by|using)\s{{1,20}}+{_SQL_TEXT}"),
    " password '": ("PASSWORD", r"""([^'\s]{4,200}+)'(?=[;"]| (?:valid|login|no|create|super))"""),
    "bearer ": ("Authorization", r"([a-z0-9._~+/=-]{16,}+)"),
    " on >": ("Redis password", r"(\S{8,200}+)"),
}
# Password, key and token in Chinese, Japanese, Korean and Russian.
_IN_OTHER_SCRIPTS = ("密码", "密碼", "口令", "密钥", "秘钥", "令牌", "パスワード", "비밀번호", "пароль", "Пароль")
_AFTER_THEM = r"""[ "']{0,2}+[:=\uff1a是为][ "'`]{0,3}+([!#-&(-_a-~]{8,200}+)"""
_COOKIES = r"""["']?: +["']?(?=[\w.-]{1,80}=)([^\r\n"']{1,4000})"""


def find(scan: Scan) -> Iterator[Credential]:
    for start, (name, rest) in _PHRASES.items():
        # The few distinct words are quicker to search than the text.
        for match in matches(scan.lower, start, rest) if start.strip(" '>") in scan.words else ():
            found = scan.found(last_group(match), "assignment", name)
            is_quoted = scan.text[found.start - 1] == "'"
            if (is_quoted or looks_generated(found.value)) and not is_reference(found.value):
                yield found
    for word in () if scan.text.isascii() else _IN_OTHER_SCRIPTS:
        for match in matches(scan.text, word, _AFTER_THEM):
            if looks_generated(match[1]) and not is_reference(match[1]):
                yield scan.found(match.span(1), "assignment", "Password", is_doubtful=True)
    for match in matches(scan.lower, "cookie", _COOKIES) if "cookie" in scan.words else ():
        if not re.fullmatch(r"[\w.-]++=(?:[$%{<#].*)?", match[1]):
            yield scan.found(match.span(1), "assignment", "Cookie", is_doubtful=True)
