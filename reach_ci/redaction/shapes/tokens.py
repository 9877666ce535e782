"""A token that is known by its issuer's format."""

import re
from collections.abc import Iterator

from reach_ci.redaction.scan import Credential, Scan, matches
from reach_ci.redaction.token_formats import TOKEN_FORMATS

_BY_PREFIX = {prefix: format for format in TOKEN_FORMATS for prefix in format.prefixes}
_TELEGRAM_PATTERN = r"(?<=\d{8}:AA)[A-Za-z0-9_-]{33}(?![A-Za-z0-9_-])"


def find(scan: Scan) -> Iterator[Credential]:
    for prefix in filter(scan.long_words.__contains__, _BY_PREFIX if scan.long_words else ()):
        name, _, rest = _BY_PREFIX[prefix]
        for match in matches(scan.text, prefix, f"{rest}(?![A-Za-z0-9])"):
            if _starts_word(scan.before(match.start(), 12)):
                yield scan.found(match.span(), "token", name)
    # The only format that starts with no fixed text: a bot's number.
    for match in matches(scan.text, ":AA", _TELEGRAM_PATTERN):
        before = scan.before(match.start(), 12)
        digits = len(before) - len(before.rstrip("0123456789"))
        yield scan.found((match.start() - digits, match.end()), "token", "Telegram bot token")


def _starts_word(before: str) -> bool:
    """Also true after an escape such as `\\n` or `%3D`, or a terminal's colour code."""
    return not re.search(r"[A-Za-z0-9]\Z", before) or bool(re.search(r"(?:\\\w|%\w\w|\\u\w{4}|\[[\d;]*m)\Z", before))
