"""Join the pieces into which a container runtime has split a long line. Those of its two streams may be mixed."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from reach_ci.logs.parsing.plain_text import lines_of
from reach_ci.logs.parsing.wrapping import CRI_HEADER, is_wrapped

_LONGEST_HEADER = 100
# Only at this size does a missing line feed mean a piece, because collectors strip that of every line.
_DOCKER_PIECE = 16 * 1024
# A character that is cut in two becomes replacement characters.
_SLACK = 16
# A program that died in the middle of a line never ends it.
_MOST_LINES_BETWEEN = 100
_MOST_BYTES_HELD = 2_000_000


class _Piece(NamedTuple):
    stream: bytes
    text: bytes
    is_partial: bool


class _Envelope(msgspec.Struct):
    log: str
    stream: str = ""
    time: str = ""


class _Split(NamedTuple):
    """The pieces of one line, and their places."""

    places: list[int]
    pieces: list[_Piece]


class Joined(NamedTuple):
    """A whole line has the place of its first piece. `gaps` has, for each other piece, the lines before it."""

    data: bytes
    gaps: list[int]


def joined_blocks(blocks: Iterable[bytes]) -> Iterator[Joined]:
    held = b""
    for block in blocks:
        data = held + block
        if not _may_have_pieces(data):
            held = b""
            yield Joined(data, [])
            continue
        end = len(data) - (bytes_of_open_lines(data) if len(data) < _MOST_BYTES_HELD else 0)
        held = data[end:]
        yield _joined(data[:end])
    if held:
        yield _joined(held)


def _joined(data: bytes) -> Joined:
    lines, gaps = lines_of(data), []
    for places, pieces in _splits(lines):
        lines[places[0]] = _rewritten(lines[places[0]], b"".join(piece.text for piece in pieces))
        for at in places[1:]:
            lines[at] = b""
            gaps.append(at)
    return Joined(b"".join(lines), [at - removed for removed, at in enumerate(sorted(gaps))])


def bytes_of_open_lines(data: bytes) -> int:
    """How much of the end of `data` starts with the first piece of a line whose last is still to come."""
    if not _may_have_pieces(data):
        return 0
    lines = lines_of(data)
    splits = _splits(lines if data.endswith(b"\n") else lines[:-1])
    start = len(lines)
    for places, pieces in reversed(splits):
        is_open = pieces[-1].is_partial and len(lines) - places[-1] <= _MOST_LINES_BETWEEN
        if is_open or places[-1] > start:
            start = places[0]
    return sum(map(len, lines[start:]))


def _may_have_pieces(data: bytes) -> bool:
    """This is all that an ordinary block costs."""
    if data.startswith(b"{"):
        step = _DOCKER_PIECE // 2
        return any(data.find(b"\n", at, at + step) < 0 for at in range(0, len(data) - step, step))
    return bool(CRI_HEADER.match(data, 0, _LONGEST_HEADER)) and (b" stdout P" in data or b" stderr P" in data)


def _splits(lines: list[bytes]) -> list[_Split]:
    splits: list[_Split] = []
    unfinished: dict[bytes, _Split] = {}
    for at, line in enumerate(lines):
        may_be_partial = len(line) > _DOCKER_PIECE or line.find(b" P ", 0, _LONGEST_HEADER) > 0
        if not (piece := _piece(line) if unfinished or may_be_partial else None):
            continue
        split = unfinished.pop(piece.stream, None)
        if split and at - split.places[-1] <= _MOST_LINES_BETWEEN:
            split.places.append(at)
            split.pieces.append(piece)
        elif piece.is_partial:
            splits.append(split := _Split([at], [piece]))
        if split and piece.is_partial:
            unfinished[piece.stream] = split
    return splits


def _piece(line: bytes) -> _Piece | None:
    if header := CRI_HEADER.match(line):
        return _Piece(header[1], line[header.end() :].removesuffix(b"\n"), header[2] == b"P")
    if not (envelope := _envelope(line)):
        return None
    text = envelope.log.encode()
    return _Piece(envelope.stream.encode(), text, abs(len(text) - _DOCKER_PIECE) <= _SLACK and not text.endswith(b"\n"))


def _envelope(line: bytes) -> _Envelope | None:
    try:
        return msgspec.json.decode(line.decode(errors="replace"), type=_Envelope) if is_wrapped(line) else None
    except (msgspec.DecodeError, RecursionError):
        return None


def _rewritten(first: bytes, text: bytes) -> bytes:
    if envelope := _envelope(first):
        envelope.log = text.decode()
        return msgspec.json.encode(envelope) + b"\n"
    return first.partition(b" P ")[0] + b" F " + text + b"\n"
