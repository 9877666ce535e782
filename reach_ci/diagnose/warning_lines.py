"""The lines that belong to a compiler's or a linter's warning, which did not fail the job."""

import re
from collections.abc import Iterator

from reach_ci.diagnose.signals import LogLine, SignalKind

_LONGEST_WARNING = 12

# The word stands first, or after the tool's name or the place.
_WARNING = re.compile(
    r"(?:[A-Z][A-Za-z]+ ){0,2}(?i:warning|deprecated|notice)(?::| [A-Z]*\d| at \S+:\d| \(\w+\) at |\[)"
    r"|(?:\S*\d\)? ?[:-]? ++)?(?i:warning|info)(?: [A-Z]+\d|  | [\u2022-] )|\S*\d\)? ?[:-]? ++(?i:warning|info)\b"
)
_WARNINGS_FAIL = re.compile(r"too many warnings|warnings.{1,20}as.errors", re.IGNORECASE)
# What names the file above its messages, as ESLint, OCaml and GCC do.
_HEADING = re.compile(r'\S*[/\\]\S+\.\w+$|File "[^"]+", lines? [\d-]+, characters |In file included from \S+:\d')
_QUOTED_SOURCE = re.compile(
    r" +--> | *\d* +\|(?: |$)| += (?:note|help):|\S+:\d+: note: | +(?:on \S+ line \d|with \S+,$|\d+: )"
)
_CARETS = re.compile(r"\^+$")
_FAILURE = re.compile(r"error|fail|fatal|panic|exception", re.IGNORECASE)


def of_warnings(lines: list[LogLine], texts: list[str]) -> Iterator[int]:
    """Each with what is indented under it, and the heading of a file that has nothing worse."""
    if any(_WARNINGS_FAIL.search(text) for text in texts if "arnings" in text):
        return
    found = {index for index, text in enumerate(texts) if _WARNING.match(text) and not lines[index].test}
    for index in sorted(found):
        yield index
        for below in range(index + 1, min(index + _LONGEST_WARNING, len(lines))):
            if not _is_under(lines[below], lines[index]) or lines[below].test or _FAILURE.search(texts[below]):
                break
            yield below
        above = index - 1
        while above > 0 and (_QUOTED_SOURCE.match(lines[above].text) or _CARETS.match(texts[above])):
            above -= 1
        if above >= 0 and _HEADING.match(texts[above]):
            end = index
            while end in found:
                end += 1
            if not (end < len(lines) and lines[end].kind is SignalKind.ERROR and _is_under(lines[end], lines[above])):
                yield above


def _is_under(line: LogLine, head: LogLine) -> bool:
    return len(line.text) - len(line.text.lstrip()) > len(head.text) - len(head.text.lstrip())


def quoted_by_warnings(lines: list[LogLine], texts: list[str]) -> Iterator[int]:
    """The source that one quotes, and the box that Terraform draws around it."""
    for index in range(1, len(lines)):
        before, line = lines[index - 1], lines[index]
        if before.kind is not SignalKind.ROUTINE or line.kind is SignalKind.ROUTINE or line.test:
            continue
        if line.text[:1] == before.text[:1] == "\u2502" or _QUOTED_SOURCE.match(line.text):
            yield index
