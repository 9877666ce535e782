"""Which files make up each log."""

import glob
import os
import re
import resource
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress

from reach_ci.logs.reading.listings import Listings
from reach_ci.logs.reading.log_file import LogFile
from reach_ci.logs.reading.naming import log_name
from reach_ci.logs.reading.unpacking import is_packed

_SNAPSHOT_TRIES = 5
_OTHER_OPEN_FILES = 256


def match_patterns(patterns: Sequence[str]) -> tuple[dict[str, list[str]], list[str]]:
    """The paths by log, and what is wrong with any pattern."""
    logs: defaultdict[str, dict[str, None]] = defaultdict(dict)
    problems, given = [], set(patterns)
    for pattern in patterns:
        if os.path.isdir(pattern):
            problems.append(f"{pattern} is a folder; name its logs, as in {os.path.join(pattern, '*.log')}")
            continue
        is_literal = os.path.lexists(pattern) or not re.search(r"[*?\[]", pattern)
        paths = [pattern] if is_literal else sorted(filter(os.path.isfile, glob.glob(pattern, recursive=True)))
        if not paths:
            problems.append(f"{pattern} matches no file; check the pattern and the folder's permissions")
        for path in paths:
            # Someone who names app.log.1 alone means that file, and not its log.
            name = path if is_literal and log_name(path) not in logs and log_name(path) not in given else log_name(path)
            logs[name][path] = None
    return {name: list(paths) for name, paths in logs.items()}, problems


def open_log(
    name: str, named: Sequence[str], folders: Sequence[str], inodes: Collection[int], listings: Listings
) -> tuple[list[LogFile], list[str]]:
    """The named files and their rotated relatives, as they were at one moment."""
    is_named = set(named).__contains__
    for attempt in range(_SNAPSHOT_TRIES):
        before = listings.relatives(name, folders, inodes)
        _allow_open_files(len(named) + len(before))
        files: dict[int, LogFile] = {}
        problems = []
        # The live file's size is taken first: a copy that is not listed after that holds all of it.
        for path in dict.fromkeys([*sorted(named, key=lambda path: path != name), *before]):
            try:
                is_live = is_named(path) and (path == name or not (is_named(name) or is_packed(path)))
                file = LogFile(path, is_live=is_live, is_named=is_named(path))
            except OSError as error:
                if not isinstance(error, FileNotFoundError) or named == [path] or path == name:
                    problems.append((path, error.strerror))
            else:
                if files.setdefault(file.inode, file) is not file:
                    file.close()
        if attempt == _SNAPSHOT_TRIES - 1 or listings.relatives(name, folders, inodes) == before:
            break
        for file in files.values():
            file.close()
    paths = {file.path for file in files.values()}
    # While both exist, the compressed one is still being written.
    for file in [file for file in files.values() if file.is_compressed and os.path.splitext(file.path)[0] in paths]:
        if not any(other.is_live and other.path == os.path.splitext(file.path)[0] for other in files.values()):
            files.pop(file.inode).close()
    return list(files.values()), [f"cannot read {path}: {why}" for path, why in problems]


def _allow_open_files(count: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < count + _OTHER_OPEN_FILES:
        with suppress(ValueError, OSError):  # Then the files that cannot be opened are named.
            resource.setrlimit(resource.RLIMIT_NOFILE, (count + _OTHER_OPEN_FILES, hard))
