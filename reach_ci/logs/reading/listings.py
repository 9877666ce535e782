"""The files of each folder. One that holds thousands of logs is not listed again for each of them."""

import os
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import takewhile

from reach_ci.logs.reading.naming import base_name, log_name

# Two changes so close together may leave a folder with the same times.
_CLOCK_TICK = 0.02
_TICK_OF_WHOLE_SECONDS = 2


class _Listing:
    def __init__(self, inodes: dict[str, int]) -> None:
        self.inodes = inodes
        self._names = sorted(inodes)
        self._by_inode: dict[int, list[str]] = defaultdict(list)
        for name, inode in inodes.items():
            self._by_inode[inode].append(name)
        self._by_stem: dict[str, dict[str, list[str]]] = {}

    def names(self, log: str, inodes: Collection[int]) -> list[str]:
        stem = log.partition(".")[0]
        if stem not in self._by_stem:
            logs = self._by_stem[stem] = defaultdict(list)
            onward = map(self._names.__getitem__, range(bisect_left(self._names, stem), len(self._names)))
            for name in takewhile(lambda name: name.startswith(stem), onward):
                logs[log_name(name)].append(name)
        return [*self._by_stem[stem].get(log, ()), *(name for each in inodes for name in self._by_inode.get(each, ()))]


class _Folder:
    """`is_settled` means that any change since the listing has given the folder another `stamp`."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._listing = _Listing({})
        self._stamp: tuple[int, int, int] | None = None
        self._settles_at = 0.0
        self._is_settled = False

    def listing(self) -> _Listing:
        status = os.stat(self._path)
        if self._stamp != (stamp := (status.st_ino, status.st_mtime_ns, status.st_ctime_ns)):
            tick = _CLOCK_TICK if status.st_ctime_ns % 10**9 else _TICK_OF_WHOLE_SECONDS
            self._stamp, self._settles_at, self._is_settled = stamp, time.monotonic() + tick, False
        if not self._is_settled:
            is_late_enough = time.monotonic() > self._settles_at
            with os.scandir(self._path) as entries:
                inodes = {entry.name: entry.inode() for entry in entries if entry.is_file(follow_symlinks=False)}
            self._listing = self._listing if inodes == self._listing.inodes else _Listing(inodes)
            self._is_settled = is_late_enough
        return self._listing


class Listings:
    def __init__(self) -> None:
        self._folders: dict[str, _Folder] = {}

    def relatives(self, name: str, folders: Iterable[str], inodes: Collection[int]) -> dict[str, int]:
        """By path, the inode of each file that now has a rotated name, or that was read before under another."""
        log, found = base_name(name), dict[str, int]()
        for folder in folders:
            with suppress(OSError):
                listing = (self._folders.get(folder) or self._folders.setdefault(folder, _Folder(folder))).listing()
                found |= {os.path.join(folder, each): listing.inodes[each] for each in listing.names(log, inodes)}
        return found
