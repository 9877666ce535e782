"""What one invocation shares between its command and the error handler."""

import os
import re
import sys
from functools import cached_property
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from reach_ci.core.redaction import Redactor


class Session:
    debug = False

    @cached_property
    def redactor(self) -> "Redactor":
        from reach_ci.core.redaction import Redactor

        return Redactor()

    def complain(self, message: str, label: str = "[ERROR] ") -> None:
        from reach_ci.core.markup import visible

        write(sys.stderr, f"{label}{visible(self.redactor.text(message))}\n")


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def write(stream: TextIO, text: str, *, is_json: bool = False) -> None:
    """All output goes through here, so none of it can give GitHub's runner an order."""
    if os.environ.get("GITHUB_ACTIONS"):
        text = re.sub(r"(?m)^([^\S\n]*):(?=:)", r"\1: ", text).replace("##[", "#\\u0023[" if is_json else "## [")
    write_exactly(stream, text)


def write_exactly(stream: TextIO, text: str) -> None:
    """As UTF-8 whatever the locale, which under cron is often none."""
    stream.flush()
    stream.buffer.write(text.encode(errors="backslashreplace"))
    stream.buffer.flush()
