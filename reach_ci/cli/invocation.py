"""What one invocation shares between its command and the error handler."""

import sys
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from reach_ci.cli.streams import write

if TYPE_CHECKING:
    from reach_ci.redaction.redactor import Redactor


class Invocation:
    debug = False

    @cached_property
    def redactor(self) -> "Redactor":
        from reach_ci.redaction.redactor import Redactor

        return Redactor()

    def complain(self, message: str, label: str = "[ERROR] ") -> None:
        from reach_ci.core.markup import visible

        with suppress(OSError):  # The exit code still tells.
            write(sys.stderr, f"{label}{visible(self.redactor.text(message))}\n")
