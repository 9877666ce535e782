"""Tell from a value whether it could be a secret, or only stands in for one."""

import re
import string
from binascii import Error as NotBase64
from binascii import a2b_base64
from functools import lru_cache

# For each letter, those that usually follow it in names and English words. They make nine pairs in ten there.
_FOLLOWERS = (
    "a:bcdgiklmnprstuvwy b:aeilorsuy c:acehiklorstu d:abdeilorsu e:abcdefgilmnoprstvwxy f:aefilorstu g:aehilnorsu "
    "h:aeiortu i:abcdefglmnoprstvxz j:eos k:eis l:adeilostuy m:abeilmopsu n:acdefgiklnostuv o:abcdfgiklmnoprstuvw "
    "p:aehiloprstuy q:lu r:acdegiklmnoprstuvy s:acehiklopstuwy t:acefhilmoprstuy u:abcdeilmnprst v:aei w:aeior "
    "x:ept y:pst z:e"
)
_USUAL_PAIRS = frozenset(row[0] + follower for row in _FOLLOWERS.split() for follower in row[2:])
_MARKS = frozenset("!#%*@^$&~?")
_SHORTEST_RANDOM = 12
_JUDGED_LENGTH = 80
_CLASS_OF = str.maketrans(string.ascii_letters + string.digits, "a" * 26 + "A" * 26 + "0" * 10)

_HEXADECIMAL = r"(?:[0-9a-f]++-?)++|(?:[0-9A-F]++-?)++"
_WORDS = r"(?:(?:[a-z]{1,12}+\d{0,4}+|[A-Z]{1,12}+\d{0,4}+|\d{1,4}+)(?:[_./,-]|\Z))++"
# A variable or a template's field.
_VARIABLE = (
    r"\$[{(]|\$[A-Z_]{3,}+$|\{\{|\{%|#\{|<%|^\$\d[<\\]|^%env\("
    r"|^%(?:[a-z0-9_.]{3,}+|[A-Z0-9_]{3,}+|(?:[A-Z][a-z]{2,}+)++)%(?![A-Za-z0-9])"
    r"|^(?:\$(?:[a-z_]+\d?|[A-Z0-9_]+|env:\w+|[a-z]+(?:[A-Z][a-z]+)+)"
    r"|\{.*\}|<.*>|\[.*\]|%(?:\(\w+\)s|[a-z])|@\w+@|__\w+__)$"
)
# A pattern, a path, an address or an entry in a vault.
_POINTER = (
    r"\[\^?(?:a-[fz]|A-[FZ]|0-9)|\(\?(?::|P<)|\\[dsw][+*{]|^(?:[*.…]+$|(?:~|\.\.?)/|/(?:[a-z0-9_.-]+/|Users/)|/[a-z_.-]*$"
    r"|[a-z][a-z0-9+-]*://|[A-Za-z]:\\|@Microsoft\.|projects/[^/]++/|![A-Za-z]++(?: |$)"
    r"|(?:urn|arn|file|classpath|env|vault|ssm|secrets?(?:manager)?|keyring|ref|fd):"
    r"|[\w./\\-]+\.(?:pem|key|crt|p8|p12|pfx|jks|json|ya?ml|txt|gpg|asc|age|enc|env|conf|properties)$)"
)
# How hashes, encrypted values and keys that are meant to be published start.
_PROTECTED = (
    r"\$+(?:\d[a-z]?|y|P|H|argon2\w*|apr1|scrypt|sha\d+|pbkdf2[\w-]*)\$|\$ANSIBLE_VAULT|pbkdf2|scrypt:|SCRAM-SHA|"
    r"(?:sha|SHA)-?\d{1,3}[:=$-]|md5[0-9a-f]{32}$|\*[0-9A-F]{40}$|\{[\w+/=.-]++\}|ENC[\[(]|EJ\[|(?i:enc(?:rypted)?|secure):"
    r"|AQICAH|AQECAH|CiQA|U2FsdGVkX1|gAAAAA|Ag[A-D][\w+/]{300}|pk_(?:live|test)_|pk\.eyJ|phc_|age1|ssh-|AAAA[BCE]\d"
)
# A path, a class, a member, an algorithm, or the name of a secret rather than one.
_TECHNICAL = (
    r"/|^[-$%@*&:]|^[A-Za-z]++\d++(?:[A-Z][a-z]{2,}+)++$|^[a-z_]\w*+(?:\.(?:[a-z_]\w*+|[A-Za-z]++))++$"
    r"|_(?i:password|secret|token)|(?i:password|secret|token)_|(?i:md5)|25519"
    r"|(?:(?<![A-Za-z])|(?=[A-Z]))(?i:sha|aes|rsa|utf|pkcs|base|chacha|argon|pbkdf|secp|oauth|tlsv|u?int)[-_#]?\d"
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


def looks_generated(value: str) -> bool:
    """Whether a value could be a password or key rather than a word, a number or a sentence."""
    if len(value) < 8 or " " in value or not any(map(str.isalpha, value)):
        return False
    return (
        any(map(str.isdigit, value)) or len(re.findall("[a-z][A-Z]", value)) > len(value) / 7 > 2 or _is_jumbled(value)
    )


def looks_chosen(value: str) -> bool:
    """Whether a person could have made it up as a password: words with a digit, and no term of the trade."""
    if not looks_generated(value) or not any(map(str.isdigit, value)):
        return False
    return not (re.search(_TECHNICAL, value) or is_reference(value) or is_protected(value) or is_placeholder(value))


def looks_random(value: str) -> bool:
    """Stricter: names such as `Ed25519PrivateKey` are mostly words, and random text is not."""
    if len(value) < _SHORTEST_RANDOM or " " in value or not any(map(str.isalpha, value)):
        return False
    return (len(value) >= 16 and is_hexadecimal(value) and len(set(value)) > 6) or _is_jumbled(value)


def _is_jumbled(value: str) -> bool:
    """Whether about half of its neighbouring characters would not stand together in a name."""
    return len(value) >= _SHORTEST_RANDOM and value.isascii() and _has_odd_pairs(value[:_JUDGED_LENGTH])


@lru_cache(maxsize=4096)
def _has_odd_pairs(value: str) -> bool:
    lower, classes = value.lower(), value.translate(_CLASS_OF)
    odd = judged = 0
    # These join the words of a name, which has none of the other marks.
    joints = "_./:-" if _MARKS.isdisjoint(value[1:]) else ""
    for at in range(len(value) - 1):
        pair = classes[at : at + 2]
        if pair in ("aa", "Aa", "AA"):
            odd += lower[at : at + 2] not in _USUAL_PAIRS
        elif pair in ("aA", "a0", "A0", "0a", "0A") or pair[1] in _MARKS:
            odd += 1
        elif pair == "00" or pair.strip("aA0") not in joints:
            continue
        judged += 1
    return judged >= 8 and odd >= (0.45 if judged >= 16 else 0.55) * judged


def is_hexadecimal(value: str) -> bool:
    """As hashes and ids are, as well as many keys."""
    return bool(re.fullmatch(_HEXADECIMAL, value))


def is_words(value: str) -> bool:
    """Such as `production` or `eu-west-1`."""
    return bool(re.fullmatch(_WORDS, value))


def is_compound_key(value: str) -> bool:
    """Such as a cache's key, which is words and then a hash."""
    return bool(re.match(r"[A-Za-z][a-z]{2,}+[-_/:]\w++[-_/:.]", value))


def is_common_word(value: str) -> bool:
    """Whether a value is a default such as `postgres` or `my-password1`, which ordinary text is full of."""
    return len(value) <= 32 and bool(re.fullmatch(_COMMON_WORDS, value.lower()))


def is_variable(value: str) -> bool:
    return bool(re.search(_VARIABLE, value))


def is_reference(value: str) -> bool:
    """Whether it stands for a value that is kept elsewhere."""
    return is_variable(value) or bool(re.search(_POINTER, value))


def is_protected(value: str) -> bool:
    """Whether it may be seen, being a hash, encrypted or public."""
    return bool(re.match(_PROTECTED, value))


def is_placeholder(value: str) -> bool:
    if is_common_word(value) or re.search(_FILLER, value.lower()):
        return True
    # A long random token can spell "yOuR" by chance, but hardly in the case that people write it in.
    words = [value[match.start() : match.end()] for match in re.finditer(_FILLER_WORDS, value.lower())]
    return any(len(word) > 4 or word.isupper() or word[1:].islower() for word in words)


def from_base64(value: str) -> str:
    """The text that it encodes, if it is base64 and that is plain text."""
    try:
        data = a2b_base64(value.replace("-", "+").replace("_", "/") + "==")
    except (NotBase64, ValueError):
        return ""
    text = data.decode() if data.isascii() else ""
    return text if "".join(text.split()).isprintable() else ""
