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
    r"|(?<!webhook_)url)_$|^_(?:max|min|num|has|is|use|next|page)_"
)
_PLACEHOLDER = (
    r"example|sample|placeholder|dummy|fake|redacted|change.?(?:me|this|it)|replace|your|insert|todo|fixme|xxxx"
    r"|not.?(?:a.?)?(?:real|secret|needed|required|used)|\.\.\.|\*\*\*|(.)\1{7}|abcdefgh|01234567|12345678"
)
_COMMON_WORDS = (
    r"(?:my|some|the|super|top|test|testing|dev|local|demo|default|new|old|bad|wrong|invalid|valid|a|db|user|username"
    r"|pass|password|passwd|pwd|pw|word|secret|token|key|api|access|auth|foo|bar|baz|admin|root|guest|postgres|mysql"
    r"|redis|mongo|rabbitmq|minio|ollama|none|null|empty|true|false|yes|no|here|value|string|x|oauth|basic|p@ss|w0rd"
    r"|[\W_]|\d{1,4}+(?!\d))*"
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


def is_placeholder(value: str) -> bool:
    return is_common_word(value) or bool(re.search(_PLACEHOLDER, value.lower()))
