"""Find credentials in text. The redactor masks what this finds, and the review reports it.

Each search starts from a literal and applies a bounded pattern there, so time is linear in the text and a
pattern is compiled only when its literal occurs.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from reach_ci.core.secret_names import SECRET_STEMS, is_secret_name
from reach_ci.core.token_formats import TOKEN_FORMATS

MASK = "[REDACTED]"


class Credential(NamedTuple):
    start: int
    end: int
    kind: Literal["token", "private-key", "url", "env", "assignment"]
    name: str


_SHORTEST = 8
_TELEGRAM_TOKEN = r":AA[A-Za-z0-9_-]{33}(?![A-Za-z0-9_-])"
_KEY_BEGIN = r"-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
_KEY_END = r"-----END [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
_KEY_ROW = r"[A-Za-z0-9+/]{40,}+=*"
_KEY_LENGTH = 16_000
_KEY_ROW_GAP = 160
_URL_PASSWORD = r"""://[^\s/:@"'<>]{0,100}+:([^\s/"'`]{1,200})@[\w\[${]"""
_ASSIGNED = (
    r"""(\w{0,40}+)["']?\]?([ \t]{0,20}(?::=|=>|=|:)[ \t]{0,20})(?:"([^"\n]{1,500})"|'([^'\n]{1,500})'|(\S{1,500}))"""
)
_BEARER = r"(?i)authorization\W{1,6}(?:bearer|basic|token) ([A-Za-z0-9._~+/=-]{12,4000})"
# Text that stands for a value kept elsewhere.
_REFERENCE = r"\$[{(]|\$[A-Z_]+$|\$[a-z_]+$|\{\{|^\{.*\}$|^<.*>$|^%.*[%s]$|^#\{|^\[.*\]$|^[*.…]+$|^[=~]?/|^\./"


def find_credentials(text: str, *, env_file: bool = False) -> list[Credential]:
    """Everything shaped like a credential, placeholders included, in order and without overlaps."""
    if len(text) < _SHORTEST:
        return []
    found = [*_private_keys(text), *_tokens(text), *_url_passwords(text), *_assignments(text, env_file)]
    merged: list[Credential] = []
    for credential in sorted(found, key=lambda credential: credential.start):
        if not merged or credential.start >= merged[-1].end:
            merged.append(credential)
        else:
            # A recognised token says more than the assignment around it.
            better = credential if credential.kind == "token" and merged[-1].kind != "private-key" else merged[-1]
            merged[-1] = better._replace(start=merged[-1].start, end=max(merged[-1].end, credential.end))
    return merged


def _occurrences(text: str, literal: str) -> Iterator[int]:
    at = text.find(literal)
    while at >= 0:
        yield at
        at = text.find(literal, at + len(literal))


def _starts_word(text: str, at: int) -> bool:
    """Also true after an escape such as `\\n` or `%3D`."""
    before = text[max(0, at - 3) : at]
    return not (before[-1:].isascii() and before[-1:].isalnum()) or before[-2:-1] == "\\" or before[-3:-2] == "%"


def _tokens(text: str) -> Iterator[Credential]:
    claimed = set()
    for name, prefixes, rest in TOKEN_FORMATS:
        for prefix in prefixes:
            if prefix not in text:
                continue
            for at in _occurrences(text, prefix):
                if at in claimed or not _starts_word(text, at):
                    continue
                if match := re.compile(f"{rest}(?![A-Za-z0-9])").match(text, at + len(prefix)):
                    claimed.add(at)
                    yield Credential(at, match.end(), "token", name)
    for at in _occurrences(text, ":AA"):
        # The only format that starts with no fixed text: a bot's number.
        bot = re.search(r"(?<!\d)\d{8,10}$", text[max(0, at - 11) : at])
        if bot and (match := re.compile(_TELEGRAM_TOKEN).match(text, at)):
            yield Credential(at - len(bot[0]), match.end(), "token", "Telegram bot token")


def _private_keys(text: str) -> Iterator[Credential]:
    """A key's body, also where the text holds only its start or only its end."""
    if "PRIVATE KEY" not in text:
        return
    markers = list(re.finditer(f"({_KEY_BEGIN})|{_KEY_END}", text))
    rows = re.compile(_KEY_ROW)
    for index, marker in enumerate(markers):
        if marker[1]:
            following = markers[index + 1] if index + 1 < len(markers) else None
            stop = min(following.start() if following else len(text), marker.end() + _KEY_LENGTH)
            end = marker.end()
            for row in rows.finditer(text, end, stop):
                if row.start() - end > _KEY_ROW_GAP:
                    break
                end = row.end()
            if end > marker.end():
                closed = following and not following[1] and stop - end <= _KEY_ROW_GAP
                yield Credential(marker.end(), stop if closed else end, "private-key", "Private key")
        elif index == 0 and (first := rows.search(text, max(0, marker.start() - _KEY_LENGTH), marker.start())):
            yield Credential(first.start(), marker.start(), "private-key", "Private key")


def _url_passwords(text: str) -> Iterator[Credential]:
    if "@" in text and "://" in text:
        for match in re.finditer(_URL_PASSWORD, text):
            if not re.search(_REFERENCE, match[1]):
                yield Credential(*match.span(1), "url", "Password in a URL")


def _assignments(text: str, env_file: bool) -> Iterator[Credential]:
    # str.lower() can change the length, which would shift every offset.
    lower = text.encode("ascii", "replace").lower().decode()
    for stem in SECRET_STEMS:
        for at in _occurrences(lower, stem):
            match = re.compile(_ASSIGNED).match(text, at)
            if match and (credential := _judge_assignment(text, match, env_file)):
                yield credential
    for at in _occurrences(lower, "authorization"):
        if (match := re.compile(_BEARER).match(text, at)) and looks_generated(match[1]):
            yield Credential(*match.span(1), "assignment", "Authorization header")


def _judge_assignment(text: str, match: re.Match[str], env_file: bool) -> Credential | None:
    before = text[max(0, match.start() - 80) : match.start()].rpartition("\n")[2]
    lead = before.rstrip("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-")
    name = before[len(lead) :] + match[1]
    group = match.lastindex or 0
    value, (start, end), quoted = match[group], match.span(group), group < 5
    if not is_secret_name(name) or re.search(_REFERENCE, value) or MASK in value or value in ('""', "''"):
        return None
    if env_file and lead.strip(" \t#") in ("", "export") and "=" in match[2]:
        if not quoted:  # An unquoted value runs to the end of the line, spaces and all.
            end = start + len(re.split(r"\s+#|\n", text[start : start + 500], maxsplit=1)[0].rstrip())
        return Credential(start, end, "env", name) if value[0] != "#" else None
    if not quoted:
        value = re.split(r"""[&,;"'`\\]""", value, maxsplit=1)[0]
        if re.search(r"[()\[\]{}<>=].*[^=]|[(\[{]$|^[A-Za-z_]\w*(\.[A-Za-z_]\w*)+$", value):
            return None  # Code, not a literal.
    exported = name.isupper() and match[2] == "=" and len(value) >= 4 and not value.isupper()
    if exported or (looks_generated(value) and (quoted or not re.fullmatch(r"[a-z0-9]+(_[a-z0-9]+)+", value))):
        return Credential(start, start + len(value), "assignment", name)
    return None


def looks_generated(value: str) -> bool:
    """Whether a value could be a password or key rather than a word, a number or a sentence."""
    if len(value) < _SHORTEST or " " in value or not any(map(str.isalpha, value)):
        return False
    return any(map(str.isdigit, value)) or len(re.findall("[a-z][A-Z]", value)) > len(value) / 6 > 3
