"""Take a runner's and a terminal's markup out of a log, a block at a time."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator

from reach_ci.logs.parsing.plain_text import CONTROLS, strip_colours
from reach_ci.logs.reading.lines import LONGEST_LINE

# GitHub's tags say where steps start, so they stay until `split_tag`. GitLab marks a command by colour alone.
SCRIPT_TAG = b"##[script]"
_GITLAB_COMMAND = b"\x1b[32;1m$ "

_TIME = rb"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d++)?Z"
_MAY_CONTINUE = re.compile(rb"\+(?<=[OE]\+)")
_CONTINUATION = re.compile(rb"\n" + _TIME + rb" [0-9a-f]{2}[OE]\+")
# GitLab's and GitHub's, Jenkins's in brackets, and what `gh run view --log` puts before GitHub's.
_STAMP = re.compile(
    rb"\n(?:%b(?: [0-9a-f]{2}[OE][ +]| |(?=\r?\n))|\[%b\] |[^\t\n]{1,200}+\t[^\t\n]{1,200}+\t%b ?)" % ((_TIME,) * 3)
)
_SHOWN_COLOUR = re.compile(rb"\^\[\[[\d;]{1,20}+m")
_SECTION = re.compile(rb"section_(?:start|end):\d++:[\w.-]++(?:\[[^\]\n]{0,200}+\])?(?:\r|(?=\n))")
# `##[error]` and `##[warning]` are the runner's own verdicts, and so are evidence.
_TAG = re.compile(r"(?:##\[(group|endgroup|command|script|section|debug)\]|::(group|endgroup)::)")


def strip_markup(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Blocks of whole lines, as a terminal would have shown them."""
    held = b""
    for block in blocks:
        text = b"\n" + held + block
        if _MAY_CONTINUE.search(text):
            text = b"\n" + _CONTINUATION.sub(b"", text[1:])
        # The next block may continue the last line, in the middle of a secret.
        last = text.rfind(b"\n", 0, -1) + 1
        last = last if len(text) - last < LONGEST_LINE else len(text)
        held = text[last:]
        yield _strip(text[:last])
    yield _strip(b"\n" + held)


def _strip(text: bytes) -> bytes:
    """`text` starts with a line feed, because a pattern that starts with a literal is found many times faster."""
    if b"\xef" in text:  # GitHub starts each step's file with a byte order mark, and `gh` joins them.
        text = text.replace(BOM_UTF8, b"")
    text = _STAMP.sub(b"\n", text)[1:]
    if b"section_" in text:
        text = _SECTION.sub(b"", text)
    if b"^" in text:  # As `gh run view --log` and `cat -v` show a colour.
        text = _SHOWN_COLOUR.sub(b"", text)
    if b"\x1b" in text:
        text = strip_colours(text.replace(_GITLAB_COMMAND, SCRIPT_TAG + b"$ "))
    if b"\r" in text:
        text = b"\n".join([line.rstrip(b"\r").rpartition(b"\r")[2] for line in text.split(b"\n")])
    return text.translate(None, CONTROLS)


def split_tag(line: str) -> tuple[str, str]:
    """The name of the runner's tag that starts the line, if any, and the text."""
    found = _TAG.match(line)
    return (found[1] or found[2], line[found.end() :]) if found else ("", line)
