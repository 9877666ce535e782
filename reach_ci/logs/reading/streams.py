"""All of one file or stream, with no cursor."""

import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext

from reach_ci.core.errors import ToolError
from reach_ci.logs.reading.form import Undecodable, form_of
from reach_ci.logs.reading.lines import BLOCK, whole_lines
from reach_ci.logs.reading.unpacking import DAMAGE, Unpacked, is_packed, what_is_wrong

STANDARD_INPUT = "-"


def name_of(path: str) -> str:
    return "standard input" if path == STANDARD_INPUT else path


def file_blocks(path: str, encoding: str = "", split_at: bytes = b"") -> Iterator[bytes]:
    """A file, compressed or not, or standard input. A new line starts after the first byte of each `split_at`."""
    try:
        file = nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else open(path, "rb")  # noqa: SIM115
    except OSError as error:
        raise ToolError(f"cannot read {path}: {error.strerror}; check the path") from None
    with file as raw:
        source = Unpacked(raw, path) if is_packed(path) else raw

        def read(size: int) -> bytes:
            piece = source.read(size)
            return piece.replace(split_at, split_at[:1] + b"\n" + split_at[1:]) if split_at else piece

        yield from stream_blocks(read, name_of(path), encoding)


def stream_blocks(read: Callable[[int], bytes], name: str, encoding: str = "") -> Iterator[bytes]:
    """Blocks of whole lines."""
    rest, mid_line, form = b"", False, None
    try:
        while True:
            piece = read(BLOCK)
            if form is None:
                form = form_of(piece, encoding)
                form.check(piece)
            data = rest + piece
            lines, used, mid_line = whole_lines(data, form, mid_line=mid_line, is_last=not piece)
            rest = data[used:]
            if lines:
                yield lines
            if not piece:
                return
    except Undecodable as error:
        raise ToolError(f"cannot read {name}: {error}") from None
    except DAMAGE as error:
        raise ToolError(f"cannot read {name}: {what_is_wrong(error)}; unpack it, and give the text") from None
