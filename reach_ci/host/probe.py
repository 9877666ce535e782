"""The script that touches file systems for us. A call on a hung mount cannot be stopped, only left behind.

It reads one order, works on each path in a thread, and writes what it has when all are done or time is up. It takes
`marshal` and `_thread` because `json` and `threading` would double the cost of its start.
"""

import _thread
import marshal
import os
import stat
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DEPTH = 4
MOST_LINKS = 40


def follow(path: str, found: "dict[str, Any]") -> str:
    """As realpath, but it notes each place before touching it, so that a hang is blamed on the right mount."""
    here, ahead, links = "/", path.split("/"), 0
    while ahead:
        here = found["real_path"] = os.path.normpath(os.path.join(here, ahead.pop(0)))
        if links < MOST_LINKS and os.path.islink(here):
            target, links = os.readlink(here), links + 1
            here, ahead = "/" if target.startswith("/") else os.path.dirname(here), target.split("/") + ahead
    return here


def measure(path: str, found: "dict[str, Any]") -> None:
    path = follow(path, found)
    status, volume = os.stat(path), os.statvfs(path)
    found.update(
        device=status.st_dev,
        is_folder=stat.S_ISDIR(status.st_mode),
        used=(volume.f_blocks - volume.f_bfree) * volume.f_frsize,
        free=volume.f_bavail * volume.f_frsize,
        inodes_used=volume.f_files - volume.f_ffree,
        inodes_free=volume.f_ffree,
    )


def weigh(path: str, found: "dict[str, Any]", mount_points: set[str]) -> None:
    """Bytes and files by folder, down to DEPTH. Top folders take turns, so that a scan cut short is fair."""
    path = follow(path, found)
    device = os.stat(path).st_dev
    totals = found["totals"] = {}
    linked = set()
    stacks = [[(path, "", 0)]]
    while stacks:
        for stack in list(stacks):
            folder, key, depth = stack.pop()
            total = totals.setdefault(key, [0, 0])
            try:
                with os.scandir(folder) as entries:
                    # Even a look at a mount point can hang, and a bind mount would be counted twice.
                    for entry in (each for each in entries if each.path not in mount_points):
                        try:
                            status = entry.stat(follow_symlinks=False)
                        except OSError:
                            continue
                        if status.st_dev != device or status.st_ino in linked:
                            continue
                        if stat.S_ISDIR(status.st_mode):
                            inner = (entry.path, f"{key}/{entry.name}" if depth < DEPTH else key, depth + 1)
                            stack.append(inner) if depth else stacks.append([inner])
                        elif status.st_nlink > 1:
                            linked.add(status.st_ino)
                        total[0] += status.st_blocks * 512
                        total[1] += 1
            except OSError:
                found["unreadable"] = True
        stacks = [stack for stack in stacks if stack]


def newest(pattern: str, found: "dict[str, Any]") -> None:
    """The latest file of a glob, or directly in a folder. A folder with none counts as missing."""
    from glob import escape, glob

    if os.path.isdir(pattern):
        os.listdir(pattern)  # To hear of a missing permission, which a glob passes over.
        names = glob(f"{escape(pattern)}/*")
    else:
        names = glob(pattern) if not os.path.lexists(pattern) and any(sign in pattern for sign in "*?[") else [pattern]
    for name in names:
        try:
            status = os.stat(name)
        except OSError:
            if names == [pattern]:
                raise
            continue
        if status.st_mtime >= found.get("modified", status.st_mtime):
            found.update(file=name, size=status.st_size, modified=status.st_mtime)


def main() -> None:
    errand, paths, mount_points, seconds = marshal.loads(sys.stdin.buffer.read())
    results: dict[str, dict[str, Any]] = {path: {} for path in paths}
    errands: dict[str, Any] = {"measure": measure, "newest": newest}
    errands["weigh"] = lambda path, found: weigh(path, found, set(mount_points))

    def work(path: str, busy: _thread.LockType) -> None:
        try:
            try:
                errands[errand](path, results[path])
            except OSError as error:
                results[path].update(errno=error.errno, error=error.strerror)
            results[path]["done"] = True
        finally:
            busy.release()

    locks = {path: _thread.allocate_lock() for path in results}
    for path, busy in locks.items():
        busy.acquire()
        _thread.start_new_thread(work, (path, busy))
    end = time.monotonic() + seconds
    for busy in locks.values():
        busy.acquire(timeout=max(0, end - time.monotonic()))
    sys.stdout.buffer.write(marshal.dumps(results))  # It holds the GIL, so no thread changes them meanwhile.
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
