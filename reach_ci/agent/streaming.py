"""Pass on a model's words as they come."""

import re
from collections.abc import Callable

from reach_ci.redaction.redactor import Redactor

_LONGEST_WORD = 10_000


class RedactedStream:
    """A word is held until it ends, since half of a credential would not be recognised."""

    def __init__(self, on_text: Callable[[str], object] | None, redactor: Redactor) -> None:
        self._on_text = on_text
        self._redactor = redactor
        self._held = ""
        self._has_text = False

    def __enter__(self) -> Callable[[str], None] | None:
        return self._take if self._on_text else None

    def __exit__(self, *_: object) -> None:
        if self._has_text:
            self._take("\n")

    def _take(self, piece: str) -> None:
        assert self._on_text
        self._has_text = True
        text = self._held + piece
        self._held = re.split(r"[\s\u3001\u3002\uff0c]", text)[-1]
        if len(self._held) > _LONGEST_WORD:
            text, self._held = text.removesuffix(self._held) + "…", ""
        if whole := text.removesuffix(self._held):
            self._on_text(self._redactor.text(whole))
