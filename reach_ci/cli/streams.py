"""Writing to standard output and standard error."""

import os
import sys
from functools import cache
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from reach_ci.forges.platform import Platform


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def write(stream: TextIO, text: str, *, is_json: bool = False) -> None:
    """All output goes through here, so none of it can give a CI runner an order."""
    for platform in _runners():
        text = platform.defused(text, is_json=is_json)
    write_exactly(stream, text)


@cache
def _runners() -> "list[Platform]":
    from reach_ci.forges.locate import ci_platforms

    return list(ci_platforms(os.environ))


def write_exactly(stream: TextIO, text: str) -> None:
    """As UTF-8 whatever the locale, which under cron is often none."""
    try:
        stream.flush()
        unwritten = memoryview(text.encode(errors="backslashreplace"))
        # Past the buffer, which would fail once more at exit with what it still held.
        while unwritten:
            try:
                unwritten = unwritten[os.write(stream.fileno(), unwritten) :]
            except BlockingIOError:  # A program that shares the pipe, such as Node, has made it non-blocking.
                import select

                select.select([], [stream], [])
    except OSError as error:
        why = "its reader has closed it" if isinstance(error, BrokenPipeError) else error.strerror
        name = "standard error" if stream is sys.stderr else "standard output"
        raise OSError(error.errno, f"cannot write to {name} ({why})") from None
