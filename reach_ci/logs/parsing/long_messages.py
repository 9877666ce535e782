"""A message that runs on over lines with no header, in a log whose records have one."""

from reach_ci.logs.parsing.lazy import lazy
from reach_ci.logs.parsing.wrapping import has_prefix_of, plain, starts_a_record

# More lines than this are the output of something else.
LONGEST_MESSAGE = 200

# A record in JSON or logfmt never has a line break, so what follows one is another's.
_DATED = rb"(?=(?!\{|\w++=)\S.{0,40}?\d\d:\d\d:\d\d)"
_CARRIER = rb"\S++ std(?:out|err) [FP] |[\w.-]++ ++\| |.{0,80}?\[\d++\]: "
_UP_TO_THE_HEADER = lazy(rb"(?:%b)?%b" % (_CARRIER, _DATED))


def lines_under(lines: list[bytes], at: int) -> list[bytes]:
    """Those up to the next header, without what their carrier put before them."""
    first = plain(lines[at])
    if not (header := _UP_TO_THE_HEADER.match(first)):
        return []
    column, texts = header.end(), list[bytes]()
    for line in map(plain, lines[at + 1 : at + LONGEST_MESSAGE + 2]):
        if starts_a_record(line[column:]) or not has_prefix_of(line, first, column):
            break
        texts.append(line[column:].rstrip())
    return texts if len(texts) <= LONGEST_MESSAGE else []
