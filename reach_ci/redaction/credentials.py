"""Find credentials in text. The redactor masks what this finds, and the review reports it.

Each pattern starts with a literal and is compiled only when that occurs, which keeps start-up and ordinary text
cheap. What follows the literal is bounded or is never read twice, so time is linear in the text.
"""

import re
from binascii import a2b_base64
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from reach_ci.redaction.secret_names import SECRET_STEMS, is_common_word, is_reference, is_secret_name
from reach_ci.redaction.token_formats import TOKEN_FORMATS

MASK = "[REDACTED]"


class Credential(NamedTuple):
    start: int
    end: int
    kind: Literal["token", "private-key", "url", "env", "assignment"]
    name: str


_SHORTEST = 8
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
_SHORTEST_TOKEN = 20
_SPACE_BETWEEN_TOKENS = bytes(byte if chr(byte) in _NAME_CHARACTERS + ".+/=" else 32 for byte in range(256))
_TELEGRAM_PATTERN = r"(?<=\d{8}:AA)[A-Za-z0-9_-]{33}(?![A-Za-z0-9_-])"

_KEY_MARKER = r"-----(BEGIN|END) [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
_KEY_ROW = r"[A-Za-z0-9+/\\]{40,}+=*"
_KEY_ROW_GAP = 160
_BEGIN_IN_BASE64 = "LS0tLS1CRUdJTi"

_URL_PASSWORD = r"""[^\s/:@"'<>]{0,100}+:([^\s/"'`\\]{1,200})@[\w\[${]"""
_USER_AND_PASSWORD = r"""["']?[^\s:"']{0,100}+:([^\s"'`]{1,200}+)"""
_AFTER_A_PORT = r"^\d+[?#,;)|]|[?&]\w+="
_BEARER = r"""\W{1,8}(?:bearer|basic|token) ([a-z0-9._~+/=-]{12,}+)"""

# The rest of a name, then what ties it to a value. A tie outside the group is as often mere neighbourhood.
_TIE = (
    r"""(\w{0,40}+)(?:\\?["']\]?)?(?:"""
    r"""(?:(?:: ?| )&?(?:'static )?str(?:ing)?(?= ?=))?( {0,40}+(?::=|\?=|=>|=(?!=)|:(?!:))[ \t]{0,40}+"""
    r"""|\r?\n {0,40}+value: )|(?<=["']), ?(?=["'])| [=!]==? |>(?=[^<\s]{1,200}+</)| (?=[^\s=:]{8}))"""
)
_QUOTED = r"""[bru]?(?:"((?:\\.|[^"\\\n])*+)"|'([^'\n]*+)'|`([^`\n]*+)`|\\"([^"\\\n]*+)\\")"""
_BARE = r"""(?:[^\s&,;"'`\\()\[\]{}<>=]++|&(?=\w)(?![\w.%-]*+[=;]))*+=*+"""
_REST_OF_LINE = r"(?:[ \t]*+[^\s#]\S*+)*+"
_MEMBER = r"[$@:*!]*[A-Za-z_][\w$]*+(?:(?:[?!]?\.|::)[A-Za-z_][\w$]*+)++[-!?.:]?"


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
            # What is known by its shape says more than the assignment around it.
            is_better = credential.kind in ("token", "private-key") and merged[-1].kind not in ("token", "private-key")
            better = credential if is_better else merged[-1]
            merged[-1] = better._replace(start=merged[-1].start, end=max(merged[-1].end, credential.end))
    return merged


def looks_generated(value: str) -> bool:
    """Whether a value could be a password or key rather than a word, a number or a sentence."""
    if len(value) < _SHORTEST or " " in value or not any(map(str.isalpha, value)):
        return False
    return any(map(str.isdigit, value)) or len(re.findall("[a-z][A-Z]", value)) > len(value) / 7 > 2


def looks_random(value: str) -> bool:
    """Stricter: names such as `Ed25519PrivateKey` are mostly words, and random text is not."""
    if len(value) < 12 or not looks_generated(value):
        return False
    runs = re.findall(r"[A-Z]?[a-z]{2,}|[A-Z]{3,}(?![a-z])|[_./:-]", value)
    words = [run for run in runs if len(run) == 1 or 4 * sum(map(run.lower().count, "aeiouy")) >= len(run)]
    return sum(map(len, words)) < 0.55 * len(value)


def _matches(text: str, literal: str, rest: str) -> Iterable[re.Match[str]]:
    return re.finditer(re.escape(literal) + rest, text) if literal in text else ()


def _starts_word(text: str, at: int) -> bool:
    """Also true after an escape such as `\\n` or `%3D`, or a terminal's colour code."""
    before = text[max(0, at - 12) : at]
    return not re.search(r"[A-Za-z0-9]\Z", before) or bool(re.search(r"(?:\\\w|%\w\w|\\u\w{4}|\[[\d;]*m)\Z", before))


def _tokens(text: str) -> Iterator[Credential]:
    # Few words are long enough, so looking for a hundred prefixes in those alone is several times faster.
    words = text.encode("ascii", "replace").translate(_SPACE_BETWEEN_TOKENS).split()
    long_words = b" ".join([word for word in words if len(word) >= _SHORTEST_TOKEN]).decode()
    for name, prefixes, rest in TOKEN_FORMATS if long_words else ():
        for prefix in filter(long_words.__contains__, prefixes):
            for match in re.finditer(f"{re.escape(prefix)}{rest}(?![A-Za-z0-9])", text):
                if _starts_word(text, match.start()):
                    yield Credential(*match.span(), "token", name)
    # The only format that starts with no fixed text: a bot's number.
    for match in _matches(text, ":AA", _TELEGRAM_PATTERN):
        before = text[max(0, match.start() - 12) : match.start()]
        digits = len(before) - len(before.rstrip("0123456789"))
        yield Credential(match.start() - digits, match.end(), "token", "Telegram bot token")


def _private_keys(text: str) -> Iterator[Credential]:
    """A key's body, also where the text holds only its start or only its end."""
    for match in _matches(text, _BEGIN_IN_BASE64, "[A-Za-z0-9+/]{100,}+=*"):
        if b"PRIVATE KEY" in a2b_base64(match[0][:64]):
            yield Credential(*match.span(), "private-key", "Private key")
    if "PRIVATE KEY" not in text:
        return
    markers = list(re.finditer(_KEY_MARKER, text))
    for before, after in zip([None, *markers], [*markers, None], strict=True):
        start, stop = before.end() if before else 0, after.start() if after else len(text)
        opened, closed = before and before[1] == "BEGIN", after and after[1] == "END"
        blocks = _blocks_of_rows(text, start, stop) if opened or closed else []
        for first, last in blocks:
            at_start, at_end = opened and first - start <= _KEY_ROW_GAP, closed and stop - last <= _KEY_ROW_GAP
            if at_start or at_end:
                yield Credential(start if at_start else first, stop if at_end else last, "private-key", "Private key")


def _blocks_of_rows(text: str, start: int, stop: int) -> list[list[int]]:
    blocks: list[list[int]] = []
    for row in re.compile(_KEY_ROW).finditer(text, start, stop):
        # Not a long name or a hash in code that handles keys.
        if row[0].lower() != row[0] and any(map(str.isdigit, row[0])):
            if not blocks or row.start() - blocks[-1][1] > _KEY_ROW_GAP:
                blocks.append([row.start(), 0])
            blocks[-1][1] = row.end()
    return blocks


def _url_passwords(text: str) -> Iterator[Credential]:
    for match in _matches(text, "://", _URL_PASSWORD) if "@" in text else ():
        if not is_reference(match[1]) and not re.search(_AFTER_A_PORT, match[1]):
            yield Credential(*match.span(1), "url", "Password in a URL")
    for option in (" -u ", " --user ", " --user=") if "curl" in text else ():
        for match in _matches(text, option, _USER_AND_PASSWORD):
            if not is_reference(match[1]) and looks_generated(match[1]):
                yield Credential(*match.span(1), "url", "Password in a command")


def _assignments(text: str, env_file: bool) -> Iterator[Credential]:
    # str.lower() can change the length, which would shift every offset.
    lower = text.encode("ascii", "replace").lower().decode()
    for match in _matches(lower, "authorization", _BEARER):
        if looks_generated(text[match.start(1) : match.end(1)]):
            yield Credential(*match.span(1), "assignment", "Authorization")
    for stem in SECRET_STEMS:
        at = lower.find(stem)
        while at >= 0:
            done = at + len(stem)
            if tie := re.compile(_TIE).match(lower, done):
                done, credential = _assignment(text, at, tie, env_file)
                if credential:
                    yield credential
            at = lower.find(stem, done)


def _assignment(text: str, at: int, tie: re.Match[str], env_file: bool) -> tuple[int, Credential | None]:
    """Where to search on, and the value if it is a secret."""
    before = text[max(0, at - 80) : at].rpartition("\n")[2]
    lead = before.rstrip(_NAME_CHARACTERS)
    name = text[at - len(before) + len(lead) : tie.end(1)]
    sign, gap = tie[2] or "", text[tie.end(1) : tie.end()]
    is_setting = env_file and "=" in sign and bool(re.fullmatch(r"[ \t#]*+(?:export +|[\w.-]*\.)?", lead))
    is_any_key = is_setting and name.endswith("_KEY")
    if not (is_secret_name(name) or is_any_key) or (gap == " " and lead.strip() != "ENV" and name[:2] != "--"):
        return tie.end(1), None
    quoted = re.compile(_QUOTED).match(text, tie.end())
    match = quoted or re.compile(_REST_OF_LINE if is_setting else _BARE).match(text, tie.end())
    assert match
    start, end = match.span(match.lastindex or 0)
    value = text[start:end]
    is_code = bool(value) and not (quoted or is_setting) and _is_code(value, gap, text[end : end + 1])
    if not value or is_code or MASK in value or is_reference(value):
        is_secret = False
    elif not is_secret_name(name) or not (sign or lead.strip() == "ENV"):
        is_secret = looks_random(value)
    elif is_setting:
        is_secret = True
    else:
        is_secret = _is_secret_literal(name, gap, value, quoted=bool(quoted))
    if is_secret:
        return end, Credential(start, end, "env" if is_setting else "assignment", name)
    # A quoted value may hold assignments of its own, as a connection string does.
    return start if quoted else max(start, end - 40), None


def _is_secret_literal(name: str, gap: str, value: str, *, quoted: bool) -> bool:
    """Plain words count only where they can hardly be anything else."""
    if re.fullmatch(r"(?:[a-z]++\d?[_-])++(?:token|secret|key)|0x[0-9a-fA-F]{1,16}", value):
        return False
    if looks_generated(value):
        return True
    is_exported = name.isupper() and gap in ("=", " ") and len(value) >= 4 and not value.isupper()
    is_password = quoted and name.lower().endswith("password") and len(value) >= 6 and " " not in value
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
