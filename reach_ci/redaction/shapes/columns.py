"""The cells below a telling heading, as in a CSV file or what a database's client prints."""

import re
from collections.abc import Iterator

from reach_ci.redaction.scan import Credential, Scan
from reach_ci.redaction.secret_names import names_the_secret_itself
from reach_ci.redaction.values import is_placeholder, is_reference, looks_generated

_HINTS = ("pass", "secret", "token", "key", "pwd")
_NAME = r"""(?:"[a-z][\w .-]{0,40}+"|[a-z][\w.-]{0,40}+(?: [\w.-]{1,20}+){0,3}+)"""
# With a space after a comma, or before the first name, it would be a list of arguments.
_HEADING = (
    rf"\n(?:{_NAME}([,;\t]){_NAME}(?:\1{_NAME}){{0,60}}+|\|? *+{_NAME}(?: *+(\|) *+{_NAME}){{1,60}}+ *+\|?)\r?(?=\n)"
)
_RULE = r"[-+|=: ]++\r?"


def find(scan: Scan) -> Iterator[Credential]:
    if "\n" not in scan.text or not any(hint in scan.words for hint in _HINTS):
        return
    done = 0
    for heading in re.finditer(_HEADING, "\n" + scan.lower):
        separator = heading[1] or heading[2]
        names = [name.strip('" \r') for name in scan.text[heading.start() : heading.end() - 1].split(separator)]
        telling = {index: name for index, name in enumerate(names) if names_the_secret_itself(name.replace(" ", "_"))}
        if not telling or heading.start() < done:
            continue
        for done, cells in _rows(scan.text, heading.end(), separator, len(names)):  # noqa: B007
            for index, name in telling.items():
                found = scan.found(cells[index], "assignment", name, is_doubtful=True)
                if looks_generated(found.value) and not (is_placeholder(found.value) or is_reference(found.value)):
                    yield found


def _rows(text: str, at: int, separator: str, width: int) -> Iterator[tuple[int, list[tuple[int, int]]]]:
    """Each row's end and its cells, for as long as rows have the heading's width."""
    cell = re.compile(rf"""(?:^|(?<=[{separator}])) *+(?:"((?:[^"]|"")*+)"|([^{separator} \r]*+))[^{separator}]*+""")
    for row in re.compile(r"(?m)^.++").finditer(text, at):
        if row.start() > at:
            return
        at = row.end() + 1
        if not re.fullmatch(_RULE, row[0]):
            spans = [each.span(each.lastindex or 0) for each in cell.finditer(row[0])]
            if len(spans) != width:
                return
            yield row.end(), [(row.start() + start, row.start() + end) for start, end in spans]
