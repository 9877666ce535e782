"""A literal that is passed to a function that logs in, connects or signs."""

import re
from collections.abc import Iterator

from reach_ci.redaction.scan import NAME_CHARACTERS, Credential, Scan, last_group
from reach_ci.redaction.secret_names import is_about_something
from reach_ci.redaction.values import (
    is_common_word,
    is_hexadecimal,
    is_reference,
    is_words,
    looks_chosen,
    looks_generated,
    looks_random,
)

# By how a function's name ends, in lower case and without underscores: which argument is the password, from 0.
_PASSWORD_AT = {
    1: "login logon signin authenticate basicauth digestauth ntlmauth auth credential credentials authentication "
    "passwordauthenticationtoken bind binds wifi.begin",
    2: "getconnection mysqliconnect mysqlconnect mysqli pdo dbi.connect sequelize plainauth ldapbind ftplogin ftp",
}
# A random literal is a secret in any call whose name holds one of these.
_SURE_STEMS = (
    "login",
    "logon",
    "log_in",
    "auth",
    "cred",
    "connect",
    "bind",
    "sign",
    "hmac",
    "crypt",
    "cipher",
    "jwt",
    "fernet",
)
_DOUBTFUL_STEMS = ("client", "api", "verify", "ftp", "smtp", "mysqli", "pdo", "sequelize", "wifi")
_CALLED = (
    r"(?i)log_?[io]n|auth(?!or(?!i))|cred|connect|bind|(?<!as)(?<!de)sign(?!al)|hmac|crypt(?!ed)|cipher|jwt|fernet"
)
# These take a key, which a person may have made up.
_KEYED = r"(?:fernet|hmac(?:\.new)?|(?:en|de)crypt|jwt\.(?:sign|verify|encode|decode)|cipher(?:iv)?)$"

_LONGEST = 400
# From a stem to the bracket, if a literal follows soon. `auth=(user, password)` is a call in all but name.
_OPENING = r"""[\w.]{0,40}+(?:["']?(?: ?= ?|: ?|=> ?)[(\[]|\()(?=[^"'`)]{0,200}+["'`)])"""
_PIECE = r""""((?:\\.|[^"\\\n])*+)"|'([^'\n]*+)'|`([^`\n]*+)`|[,()\[\]{}]"""
_OWN_NAME = r"""([A-Za-z_]\w*+)["']? ?(?:=>?|:) ?[bu]?["'`]\Z"""


def find(scan: Scan) -> Iterator[Credential]:
    if '"' not in scan.text and "'" not in scan.text:
        return
    for stem in filter(scan.words.__contains__, (*_SURE_STEMS, *_DOUBTFUL_STEMS)):
        opening, done = re.compile(_OPENING), 0
        while (at := scan.lower.find(stem, done)) >= 0:
            done = at + len(stem)
            if call := opening.match(scan.lower, done):
                before = scan.before(at, 40).replace("->", "..").replace("::", "..")
                lead = before[len(before.rstrip(NAME_CHARACTERS + ".")) :]
                name = (lead + scan.text[at : call.end()]).replace("..", ".").rstrip("\"' =:>([")
                if stem in _DOUBTFUL_STEMS or re.search(_CALLED, name):
                    done, literals = _arguments(scan.text, call.end())
                    yield from _secrets_among(scan, name, literals)


def _arguments(text: str, start: int) -> tuple[int, list[tuple[int | None, tuple[int, int]]]]:
    """Where the call ends, and each literal in it. One that is an argument of the call itself has its position."""
    literals: list[tuple[int | None, tuple[int, int]]] = []
    depth = position = 0
    end = start
    for piece in re.compile(_PIECE).finditer(text, start, start + _LONGEST):
        end = piece.end()
        if piece.lastindex:
            literals.append((None if depth else position, last_group(piece)))
        elif piece[0] == ",":
            position += not depth
        elif (depth := depth + (1 if piece[0] in "([{" else -1)) < 0:
            break
    return end, literals


def _secrets_among(scan: Scan, name: str, literals: list[tuple[int | None, tuple[int, int]]]) -> Iterator[Credential]:
    plain = name.lower().replace("_", "")
    places = [place for place, endings in _PASSWORD_AT.items() if literals and plain.endswith(tuple(endings.split()))]
    title = f"Secret passed to `{name.rpartition('.')[2]}`"
    for position, (start, end) in literals:
        value = scan.text[start:end]
        is_password = position in places[-1:] and len(value) >= 6 and " " not in value
        if not (is_password or looks_random(value)) or is_reference(value):
            if position is not None and re.search(_KEYED, plain) and looks_chosen(value) and not is_words(value):
                yield scan.found((start, end), "argument", title, is_doubtful=True)
            continue
        own = re.search(_OWN_NAME, scan.before(start, 40))
        if own and (is_about_something(own[1]) or not looks_random(value)):
            continue
        # `bind` has other uses, and so has a second argument that is a word.
        if is_password and not looks_generated(value) and ("bind" in plain or is_common_word(value) or "." in value):
            continue
        is_sure = is_password or (re.search(_CALLED, name) and not own and not is_hexadecimal(value))
        yield scan.found((start, end), "argument", title, is_doubtful=not is_sure)
