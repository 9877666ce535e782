"""What commands print, on both streams and in bounded memory: its start and its end."""

import re
import threading
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

HEAD_SIZE = 64 * 1024
TAIL_SIZE = 192 * 1024

_LONGEST_LINE = 64 * 1024
# The redactor knows a private key by its first line.
_REST_OF_A_KEY = rb"(?:[A-Za-z0-9+/=]{1,80}\r?\n){0,400}-----END [^\n]*\n"


class Transcript:
    """Threads may share it. `size` counts all bytes, also those that were left out."""

    def __init__(self) -> None:
        self.size = 0
        self._head = bytearray()
        self._tail: deque[bytes] = deque()
        self._tail_size = 0
        self._lock = threading.Lock()

    def add(self, data: bytes) -> None:
        with self._lock:
            self.size += len(data)
            if room := HEAD_SIZE - len(self._head):
                self._head += data[:room]
                data = data[room:]
            if data:
                self._tail.append(data)
                self._tail_size += len(data)
                while self._tail_size - len(self._tail[0]) >= TAIL_SIZE:
                    self._tail_size -= len(self._tail.popleft())

    @property
    def kept(self) -> bytes:
        """Cut between lines or words, since the redactor would not recognise a part of a secret."""
        with self._lock:
            head, tail, size = bytes(self._head), b"".join(self._tail)[-TAIL_SIZE:], self.size
        if len(head) + len(tail) == size:
            return head + tail
        head = head[: head.rfind(b"\n") + 1 or head.rfind(b" ") + 1]
        tail = tail[tail.find(b"\n", 0, -1) + 1 or tail.find(b" ") + 1 or len(tail) :]
        if key := re.match(_REST_OF_A_KEY, tail):
            tail = tail[key.end() :]
        gap = f"[{size - len(head) - len(tail):,} bytes are left out]\n".encode()
        return head.removesuffix(b"\n") + b"\n" * bool(head) + gap + tail

    @property
    def text(self) -> str:
        return self.kept.decode(errors="replace")


class Copies(NamedTuple):
    """The transcripts that get each of a process's streams."""

    output: Sequence[Transcript] = ()
    errors: Sequence[Transcript] = ()


class WholeLines:
    """One stream's way into some transcripts, so that no line is broken by another stream's."""

    def __init__(self, *transcripts: Transcript) -> None:
        self._transcripts = transcripts
        self._unfinished = b""

    def write(self, block: bytes) -> None:
        data = self._unfinished + block
        end = data.rfind(b"\n") + 1
        end = len(data) if len(data) - end > _LONGEST_LINE else end
        self._unfinished = data[end:]
        for transcript in self._transcripts:
            transcript.add(data[:end])

    def close(self) -> None:
        if self._unfinished:
            self.write(b"\n")
