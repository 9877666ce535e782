"""Tell from a name that its value is a secret, and from a value that it only stands in for one."""

import re
from functools import lru_cache

# Every secret name holds one of these, so a search of text can start from them.
SECRET_STEMS = ("pass", "pwd", "secret", "token", "key", "credential")

_SECRET_WORD = (
    r"_(?:[a-z]*(?:password|passwd|passphrase|secret)|(?:api|auth|access)?token|credentials?|authorization|cookie"
    r"|(?:api|access|private|secret|signing|encryption|master|license|app|auth|service|subscription)_?key"
    r"|(?<=[a-z0-9]_)(?:pass|pwd)(?=_$)|webhook(?:_url)?(?=_$))_"
)
# `token_budget` and `password_file` are about a secret without being one.
_ABOUT_A_SECRET = (
    r"_(?:file|filename|path|dir|name|names|id|ids|type|kind|budget|limit|count|length|len|size|usage|use|ttl|days"
    r"|seconds|expiry|expires|timeout|lifetime|field|header|prefix|env|var|ref|arn|uri|endpoint|label|prompt|policy"
    r"|required|enabled|helper|provider|backend|regex|re|pattern|format|hash|method|mode|version|domain|class"
    r"|minutes|hours|ms|age|expiration|command|cmd|issuer|audience|algorithm|alg|enc|scopes?|location|source|store|secure"
    r"|samesite|hasher|rounds|error|message|text|hint|title|placeholder|index|sha\d*|digest|fingerprint|template"
    r"|(?<!webhook_)url)_(?:v?_?\d+_)?$|^_(?:max|min|num|has|is|use|with|allow|next|page)_"
    r"|_(?:first|second|last|single|multi|one|two|render|must)_pass_$"
)
# Text that stands for a value kept elsewhere: a variable, a template's field, a pattern, a path or an address.
_REFERENCE = (
    r"\[\^?(?:a-[fz]|A-[FZ]|0-9)|\(\?(?::|P<)|\\[dsw][+*{]|"
    r"\$[{(]|\$[A-Z_]{3,}+$|\{\{|#\{|<%|^(?:\$(?:[a-z_]+\d?|[A-Z0-9_]+)|\{.*\}|<.*>|\[.*\]|%(?:\w+%|\(\w+\)s|[a-z])"
    r"|@\w+@|__\w+__|[*.…]+|(?:~|\.\.?)/.*|/(?:[a-z0-9_.-]+/|Users/).*|/[a-z_.-]*|(?:[a-z][a-z0-9+]*://|urn:|arn:).*)$"
)
_FILLER_WORDS = (
    r"example|sample|placeholder|dummy|fake|redacted|change.?(?:me|this|it)|replace|your|insert|todo|fixme|xxxx"
    r"|not.?(?:a.?)?(?:real|secret|needed|required|used)|insecure"
)
_FILLER = r"\.\.\.|\*\*\*|(.)\1{7}|abcdefgh|01234567|12345678"
_COMMON_WORDS = (
    r"(?:my|some|the|super|top|test|testing|dev|local|demo|default|new|old|bad|wrong|invalid|valid|a|db|user|username"
    r"|pass|password|passwd|pwd|pw|word|secret|token|key|api|access|auth|foo|bar|baz|admin|root|guest|postgres|mysql"
    r"|redis|mongo|rabbitmq|minio|ollama|none|null|empty|true|false|yes|no|here|value|string|x|oauth|basic|p@ss|w0rd"
    r"|undefined|nil|name|jwt|client|app|strong|secure|[\W_]|\d{1,4}+(?!\d))*"
)


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    lower = name.lower()
    if not any(stem in lower for stem in (*SECRET_STEMS, "authorization", "cookie", "webhook")):
        return False
    words = re.sub(r"[^a-z0-9]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z0-9])", "_", f"_{name}_").lower())
    return bool(re.search(_SECRET_WORD, words)) and not re.search(_ABOUT_A_SECRET, words)


def is_common_word(value: str) -> bool:
    """Whether a value is a default such as `postgres` or `my-password1`, which ordinary text is full of."""
    return len(value) <= 32 and bool(re.fullmatch(_COMMON_WORDS, value.lower()))


def is_reference(value: str) -> bool:
    return bool(re.search(_REFERENCE, value))


def is_placeholder(value: str) -> bool:
    if is_common_word(value) or re.search(_FILLER, value.lower()):
        return True
    # A long random token can spell "yOuR" by chance, but hardly in the case that people write it in.
    words = [value[match.start() : match.end()] for match in re.finditer(_FILLER_WORDS, value.lower())]
    return any(len(word) > 4 or word.isupper() or word[1:].islower() for word in words)
