"""Base64 that holds a login, a random value, or text with a credential in it."""

import re
from collections.abc import Callable, Iterator

from reach_ci.redaction.scan import Credential, Scan
from reach_ci.redaction.values import from_base64, is_hexadecimal, is_reference, looks_generated, looks_random

# Text starts with one of these characters once it is encoded.
_BLOB = r"(?<![A-Za-z0-9+/])[CI-Za-f][A-Za-z0-9+/]{15,}+={0,2}"
_LOGIN = r"[\w.@$+-]{1,64}+:(\S{4,200}+)"
_NAME = "Secret in base64"


def find(scan: Scan, search: Callable[[str], list[Credential]]) -> Iterator[Credential]:
    """`search` finds the credentials in decoded text."""
    blobs = set(re.findall(_BLOB, scan.mixed_words)) if scan.mixed_words else set()
    inside = {blob: found for blob in blobs if (text := from_base64(blob)) and (found := _secret_in(text, search))}
    for match in re.finditer(_BLOB, scan.text) if inside else ():
        if found := inside.get(match[0]):
            yield found._replace(start=match.start(), end=match.end())


def _secret_in(text: str, search: Callable[[str], list[Credential]]) -> Credential | None:
    if found := search(text):
        best = min(found, key=lambda each: (each.is_doubtful, each.kind not in ("token", "private-key")))
        return best if best.kind in ("token", "private-key") else best._replace(kind="encoded", name=_NAME)
    text = text.strip()
    if (login := re.fullmatch(_LOGIN, text)) and looks_generated(login[1]) and not is_reference(text):
        # Ids and cursors of GraphQL are made in the same way, but of numbers.
        is_doubtful = not looks_random(login[1]) or is_hexadecimal(login[1])
        return Credential(0, 0, "encoded", "Login in base64", login[1], is_doubtful)
    if re.fullmatch(r"[\w+/=!@#$%^&*.-]++", text) and looks_random(text):
        return Credential(0, 0, "encoded", _NAME, text, is_doubtful=True)
    return None
