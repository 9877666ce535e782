"""Compressed logs."""

import errno
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from io import BufferedIOBase
from lzma import LZMAError
from typing import BinaryIO

# An xz file names the memory that it needs, which may be more than there is.
DAMAGE = (OSError, EOFError, zlib.error, LZMAError, MemoryError)

_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_MODULES = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".lzma": "lzma", ".zst": _ZSTD}
_ALWAYS_ALLOWED = 256 * 1024 * 1024
_GREATEST_RATIO = 500
# A line takes as long to read as this many bytes, so a flood of empty ones is stopped as soon as any other.
_LINE_COST = 40


def cost_of(data: bytes) -> int:
    return len(data) + _LINE_COST * data.count(b"\n")


def what_is_wrong(error: BaseException) -> str:
    return getattr(error, "strerror", None) or str(error) or "it needs too much memory"


def is_packed(path: str) -> bool:
    return os.path.splitext(path)[1].lower() in _MODULES


class Unpacked:
    """Refuses a bomb. Usual logs unpack to between 5 and 50 times their size."""

    def __init__(self, raw: BinaryIO, path: str) -> None:
        self._raw = raw
        self._module = import_module(_MODULES[os.path.splitext(path)[1].lower()])
        self._stream: BufferedIOBase = self._module.open(raw)
        self._cost = 0

    def seek(self, offset: int) -> int:
        with self._as_damage():
            return self._stream.seek(offset)

    def read(self, length: int) -> bytes:
        packed = self._raw.tell() if self._raw.seekable() else self._cost
        if self._cost > max(_ALWAYS_ALLOWED, _GREATEST_RATIO * packed):
            raise OSError(errno.EFBIG, f"it unpacks to more than {_GREATEST_RATIO} times its size")
        with self._as_damage():
            data = self._stream.read(length)
        self._cost += cost_of(data)
        return data

    @contextmanager
    def _as_damage(self) -> Iterator[None]:
        """`DAMAGE` cannot name zstd's error without importing it for every log."""
        try:
            yield
        except getattr(self._module, "ZstdError", ()) as error:
            raise OSError(errno.EINVAL, str(error)) from None
