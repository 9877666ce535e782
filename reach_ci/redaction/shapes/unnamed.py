"""A random word that nothing names, but that is handed to something, as to a program or library that no table has.

It may well be an id, so it is only masked.
"""

import re
from collections.abc import Iterator

from reach_ci.redaction.scan import Credential, Scan
from reach_ci.redaction.secret_names import is_about_something
from reach_ci.redaction.values import from_base64, is_hexadecimal, looks_random

# Hashes are in one case, and rows of certificates are longer.
_WORD = r"(?<![\w+/.$@-])[A-Za-z0-9]{20,59}+(?![\w+/=-])"
_HANDED = r"""(?:\(|\([^()]*,|['"],) ?[bu]?["']\Z|(?:^|\s)--?[\w.-]++[ =]["']?\Z|[?&][\w-]++=\Z"""
_OWN_NAME = r"""([A-Za-z][\w-]*+)["']?[ \t]*+[:=( ][ \t]*+["']?\Z"""


def find(scan: Scan, *, anywhere: bool = False) -> Iterator[Credential]:
    """In a file, such a word is rare enough to count `anywhere`. What programs print is full of ids."""
    words = {word for word in re.findall(_WORD, scan.mixed_words) if _is_mixed(word)} if scan.mixed_words else ()
    for match in re.finditer(_WORD, scan.text) if words else ():
        if match[0] in words:
            before = scan.before(match.start())
            own = re.search(_OWN_NAME, before[-40:])
            if (anywhere or re.search(_HANDED, before)) and not (own and is_about_something(own[1])):
                yield scan.found(match.span(), "argument", "Random word", is_doubtful=True)


def _is_mixed(word: str) -> bool:
    is_plain = word.isalpha() or word.islower() or word.isupper()
    return not is_plain and looks_random(word) and not is_hexadecimal(word) and not from_base64(word)
