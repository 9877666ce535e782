"""Tell from a name that its value is a secret."""

import re
from functools import lru_cache
from typing import Literal

# `sure`: whatever the value. `likely`: if the value is random. `possible`: as often an id, so it is only masked.
Telling = Literal["sure", "likely", "possible", ""]

# Every telling name holds one of these, so a search of text can start from them.
SECRET_STEMS = (
    *("pass", "pw", "secret", "token", "key", "cred", "auth", "bearer", "cookie", "webhook"),
    *("psk", "sig", "salt", "pepper", "community", "session", "licen", "dsn"),
)

_PASSWORD = (
    r"[a-z]*(?:password|passwd|passphrase|passcode)|pass_?(?:word|phrase)"
    r"|(?:require|store|key|ssh|db|smtp|admin|root|bind|user)(?:pass|pwd?)|(?<=[a-z0-9]_)(?:pass|pwd?)(?=_$)"
)
_SURE = (
    rf"_(?:{_PASSWORD}|[a-z]*secret|(?:api|auth|access)?token|credentials?|authorization|cookie|psk"
    r"|(?:api|access|private|secret|signing|encryption|master|license|app|auth|service|subscription)_?key"
    r"|webhook(?:_url)?(?=_$))_"
)
_LIKELY = (
    r"_(?:pass|pwd?|[a-z]*(?:auth|token)|creds?|bearer|pepper|(?:r[ow])?community|authtok|(?:password|secret|token|api_?key)s"
    r"|(?:jwt|hmac|aes|cipher|(?:de|en)?crypt(?:ion)?|(?:pre_?)?shared|validation|account|admin|consumer|client"
    r"|session|deploy|write|server|sign|priv|application|integration|routing|storage|unseal|tls|ssl|ssh)_?key)_"
)
_POSSIBLE = r"_(?:[a-z]*keys?|sig|signature|salt|authentication|session|[a-z]*sess(?:ion)?_?id|licen[cs]e|dsn)_$"
# `token_budget` and `password_file` are about a secret without being one.
_ABOUT = (
    r"_(?:file|filename|path|dir|name|names|id|ids|type|kind|budget|limit|count|length|len|size|usage|use|ttl|days"
    r"|seconds|expiry|expires|timeout|lifetime|field|header|prefix|env|var|ref|arn|uri|endpoint|label|prompt|policy"
    r"|required|enabled|helper|provider|backend|regex|re|pattern|format|hash|method|mode|version|domain|class"
    r"|minutes|hours|ms|age|expiration|command|cmd|issuer|audience|algorithm|alg|enc|scopes?|location|source|store|secure"
    r"|samesite|hasher|rounds|error|message|text|hint|title|placeholder|index|sha\d*|digest|fingerprint|template"
    r"|namespace|region|project|bucket|folder|mount|host|port|user|username|owner|stdin|checksum|commit|rev|revision"
    r"|strength|level|uuid|guid|etag|image|tag|(?<!webhook_)url)_(?:v?_?\d+_)?$"
)
_NO_SECRET = (
    r"^_(?:max|min|num|has|is|use|with|allow|next|page)_|_(?:first|second|last|single|multi|one|two|render|must)_pass_$"
    r"|_(?:continuation|pagination|paging|cursor|sync|idempotency|cancel(?:lation)?)_(?:token|key)_"
    r"|_(?:public|pub|cache|primary|foreign|sort|partition|object|row|host|gpg|restore)_?keys?_"
)
_QUALIFIERS = r"(?:(?:prod|production|staging|dev|test|live|old|new|value|base|b|v|\d+)_)*+"
_ENDING = (
    rf"(?:pass|password|passwd|passphrase|pwd?|secret|token|key|psk|credentials?|authorization|cookie)_{_QUALIFIERS}$"
)


def _words(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z0-9])", "_", f"_{name}_").lower())


def _has_a_stem(name: str) -> bool:
    return any(map(name.lower().__contains__, SECRET_STEMS))


@lru_cache(maxsize=4096)
def how_telling(name: str) -> Telling:
    if not _has_a_stem(name):
        return ""
    words = _words(name)
    if re.search(_SURE, words):
        telling: Telling = "sure"
    elif re.search(_LIKELY, words):
        telling = "likely"
    elif re.search(_POSSIBLE, words):
        return "" if re.search(_NO_SECRET, words) else "possible"
    else:
        return ""
    return "" if is_about_something(name) or re.search(_NO_SECRET, words) else telling


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Every run asks this of `PWD`, for which only one of the patterns need be compiled."""
    return _has_a_stem(name) and bool(re.search(_SURE, _words(name))) and how_telling(name) == "sure"


@lru_cache(maxsize=4096)
def is_about_something(name: str) -> bool:
    """Whether the value is an id, a place, a size or the like."""
    return bool(re.search(_ABOUT, _words(name)))


def is_password_name(name: str) -> bool:
    """People choose passwords, so those need not look random."""
    return bool(re.search(r"(?i)(?:pass|password|passwd|passphrase|pwd?|psk)\d*+$", name))


def names_the_secret_itself(name: str) -> bool:
    """True of `DB_PASSWORD` and `API_KEY_2`. In `SECRET_STAGE`, the secret only qualifies something else."""
    return bool(re.search(_ENDING, _words(name)))
