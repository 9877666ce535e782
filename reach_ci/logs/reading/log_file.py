"""One open log file, plain or compressed. It stays the same file however it is renamed."""

import errno
import os
import stat
import time
from functools import cached_property
from hashlib import sha256

from reach_ci.logs.reading.cursor import Mark
from reach_ci.logs.reading.form import SAMPLE
from reach_ci.logs.reading.lines import BLOCK
from reach_ci.logs.reading.unpacking import DAMAGE, Unpacked, is_packed

WINDOW = 1024

# A writer that has paused for this long is not in the middle of something.
PAUSE_SECONDS = 0.3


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
        self.is_compressed = is_packed(path)
        self._stream = Unpacked(self._raw, path) if self.is_compressed else None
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
    def start(self) -> bytes:
        return self.read(0, SAMPLE)

    @property
    def head(self) -> bytes:
        return self.start[:WINDOW]

    @cached_property
    def length(self) -> int:
        if not self._stream:
            return self.size
        length = self._stream.seek(0)
        while piece := self._stream.read(BLOCK):
            length += len(piece)
        return length

    def is_growing(self) -> bool:
        time.sleep(min(max(self.modified + PAUSE_SECONDS - time.time(), 0), PAUSE_SECONDS))
        return os.fstat(self._raw.fileno()).st_size > self.size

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
