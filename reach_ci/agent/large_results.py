"""Results that are too large to show whole. The model sees a digest, and can page through the rest."""

from collections.abc import Sequence
from math import ceil

from reach_ci.core.errors import ToolError
from reach_ci.core.text import suggest

_NOTE_BYTES = 200


def byte_length(text: str) -> int:
    """Tokens follow bytes far better than characters, whatever the script."""
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def fair_share(texts: Sequence[str], room: int) -> int:
    """The most bytes that each may have. What the short ones leave of `room` goes to the long ones."""
    sizes = sorted(map(byte_length, texts))
    for at, size in enumerate(sizes):
        if size > (share := room // (len(sizes) - at)):
            return share
        room -= size
    return max(sizes, default=0)


def _characters(text: str, size: int) -> int:
    return max(size * len(text) // max(byte_length(text), 1), 1)


def _overlapping(line: str, size: int) -> list[str]:
    """A long line in pieces, so that what is looked for stands whole in one of them."""
    step = max(size // 2, 1)
    return [line[at : at + size] for at in range(0, max(len(line) - step, 1), step)]


class Shelf:
    def __init__(self, page_bytes: int, *, is_readable: bool = True) -> None:
        self.is_readable = is_readable
        self.page_bytes = page_bytes
        self.texts: dict[str, str] = {}
        self._names: dict[str, str] = {}
        self._page_sizes: dict[str, int] = {}

    def keep(self, text: str) -> str:
        name = self._names.setdefault(text, f"r{len(self._names) + 1}")
        self.texts[name] = text
        return name

    def shown(self, text: str, size: int) -> str:
        """The text, or else its start and its end in about `size` bytes."""
        if byte_length(text) <= size + _NOTE_BYTES:
            return text
        # Where the rest can be paged, a glimpse will do.
        room = _characters(text, size // 2 if self.is_readable else size)
        rest = f' read_result has all of it, with id "{self.keep(text)}".' if self.is_readable else ""
        note = f"[Shortened from {len(text):,} characters.{rest}]"
        return f"{text[: room * 3 // 4]}\n{note}\n{text[len(text) - room // 4 :]}"

    def read_result(self, id: str, page: int = 1, find: str = "") -> str:
        """Page through a shortened result. `find` filters its lines."""
        if id not in self.texts:
            raise ToolError(f'there is no result "{id}"; {suggest(id, self.texts)}')
        text = self.texts[id]
        # The room changes from turn to turn, and pages that changed with it would skip text.
        size = self._page_sizes.setdefault(id, _characters(text, self.page_bytes))
        if find:
            rows = (row for line in text.split("\n") for row in _overlapping(line, size))
            text = "\n".join(row for row in rows if find.casefold() in row.casefold()) or "(no line holds that)"
        pages = ceil(len(text) / size)
        if not 1 <= page <= pages:
            raise ToolError(f"there is no page {page}; the pages are 1 to {pages}")
        return f"[Page {page} of {pages}]\n{text[(page - 1) * size : page * size]}"
