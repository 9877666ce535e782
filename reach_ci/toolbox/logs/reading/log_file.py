"""One open log file, plain or compressed. It stays the same file however it is renamed."""

import errno
import os
import stat
import zlib
from functools import cached_property
from hashlib import sha256
from importlib import import_module
from io import BufferedIOBase
from lzma import LZMAError

from reach_ci.toolbox.logs.reading.cursor import Mark

WINDOW = 1024

COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
DAMAGE = (OSError, EOFError, zlib.error, LZMAError)


def digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:16]


class LogFile:
    def __init__(self, path: str, *, is_live: bool, is_named: bool) -> None:
        """`is_named` means that the user's pattern matches it, as against its having been found beside one."""
        self.path = path
        self.is_live = is_live
        self.is_named = is_named
        self._raw = open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb")  # noqa: SIM115 - `close` does it
        status = os.fstat(self._raw.fileno())
        if not stat.S_ISREG(status.st_mode):
            self._raw.close()
            raise OSError(errno.EINVAL, "not a regular file")
        self.inode, self.size, self.modified = status.st_ino, status.st_size, status.st_mtime
        self.stamp = (status.st_size, status.st_mtime_ns)
        module = COMPRESSORS.get(os.path.splitext(path)[1])
        self._stream: BufferedIOBase | None = import_module(module).open(self._raw) if module else None
        self.is_compressed = bool(module)
        self._last = (0, b"")

    def close(self) -> None:
        self._raw.close()

    def read(self, start: int, length: int) -> bytes:
        """Nothing past the size at opening, so that a run ends, and any copy begun later holds all that was read."""
        if self._stream is None:
            return os.pread(self._raw.fileno(), max(0, min(length, self.size - start)), start)
        # Reads overlap, and going back in a compressed stream means starting it again.
        at, last = self._last
        kept = last[start - at :] if at <= start <= at + len(last) else b""
        if len(kept) >= length:
            return kept[:length]
        if self._stream.seek(start + len(kept)) < start:
            return b""
        self._last = (start, kept + self._stream.read(length - len(kept)))
        return self._last[1]

    def before(self, offset: int) -> bytes:
        return self.read(max(0, offset - WINDOW), min(offset, WINDOW))

    @cached_property
    def head(self) -> bytes:
        return self.read(0, WINDOW)

    @cached_property
    def length(self) -> int:
        return self._stream.seek(0, os.SEEK_END) if self._stream else self.size

    def next_data(self, offset: int) -> int:
        """Past a hole, which can be as large as the log ever was."""
        try:
            return offset if self._stream else min(os.lseek(self._raw.fileno(), offset, os.SEEK_DATA), self.size)
        except OSError:
            return offset

    def is_start_of(self, other: "LogFile") -> bool:
        try:
            is_alike = self.head and other.head.startswith(self.head)
            return bool(is_alike) and self.before(self.length) == other.before(self.length)
        except DAMAGE:
            return False

    def mark(self, offset: int, tail: bytes, **facts: object) -> Mark:
        return Mark(inode=self.inode, offset=offset, head=digest(self.head[:offset]), tail=digest(tail), **facts)  # type: ignore[arg-type]
