"""A private key's body, also where the text holds only its start or only its end."""

import re
from binascii import a2b_base64
from collections.abc import Iterator

from reach_ci.redaction.scan import Credential, Scan, matches

ENCRYPTED_KEY = "Encrypted private key"

_MARKER = r"-----(BEGIN|END) [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
_ROW = r"[A-Za-z0-9+/\\]{40,}+=*"
_ROW_GAP = 160
_BEGIN_IN_BASE64 = "LS0tLS1CRUdJTi"


def find(scan: Scan) -> Iterator[Credential]:
    text = scan.text
    for match in matches(text, _BEGIN_IN_BASE64, "[A-Za-z0-9+/]{100,}+=*"):
        if b"PRIVATE KEY" in (heading := a2b_base64(match[0][:100])):
            yield scan.found(match.span(), "private-key", _name(heading.decode("latin-1")))
    if "PRIVATE KEY" not in text:
        return
    markers = list(re.finditer(_MARKER, text))
    for before, after in zip([None, *markers], [*markers, None], strict=True):
        start, stop = before.end() if before else 0, after.start() if after else len(text)
        opened, closed = before and before[1] == "BEGIN", after and after[1] == "END"
        blocks = _blocks_of_rows(text, start, stop) if opened or closed else []
        for first, last in blocks:
            at_start, at_end = opened and first - start <= _ROW_GAP, closed and stop - last <= _ROW_GAP
            if at_start or at_end:
                name = _name(text[max(0, start - 40) : start + 40] if at_start else text[stop : stop + 40])
                yield scan.found((start if at_start else first, stop if at_end else last), "private-key", name)


def _name(heading: str) -> str:
    return ENCRYPTED_KEY if "ENCRYPTED PRIVATE" in heading or "4,ENCRYPTED" in heading else "Private key"


def _blocks_of_rows(text: str, start: int, stop: int) -> list[list[int]]:
    blocks: list[list[int]] = []
    for row in re.compile(_ROW).finditer(text, start, stop):
        # Not a long name or a hash in code that handles keys.
        if row[0].lower() != row[0] and any(map(str.isdigit, row[0])):
            if not blocks or row.start() - blocks[-1][1] > _ROW_GAP:
                blocks.append([row.start(), 0])
            blocks[-1][1] = row.end()
    return blocks
