"""Logs, for an agent: their lines grouped and counted. Nothing is remembered, so `log-inspect` misses nothing."""

import re
import time
from collections.abc import Iterator
from fnmatch import fnmatch
from typing import Any

from reach_ci.agent.tool import Tool
from reach_ci.agent.tools.disk_tree import DiskTree
from reach_ci.calls.context import Context
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ToolError
from reach_ci.core.text import clip, count

_USUAL_NAME = r"(?:\.log|(?:^|/)(?:syslog|messages))(?:[.-]\d+)?(?:\.(?:gz|bz2|xz|lzma|zst))?$"
_MOST_KINDS = 60
_LONGEST_PATTERN = 500
_BYTES_WITH_THE_TIME = 1000


def tools(tree: DiskTree) -> list[Tool]:
    def inspect_logs(context: Context, paths: str = "", hours: float = 0, encoding: str = "") -> str:
        """Group the lines of log files by kind and count them, errors first.

        Args:
            paths: Files, folders or globs, parted by commas. By default every log that you can read
            hours: Only the lines of this many last hours
            encoding: Such as gb18030, for logs that are not in UTF-8
        """
        from reach_ci.logs.whole_files import clusters_of

        patterns = [each.strip() for each in paths.split(",") if each.strip()] or list(map(str, tree.roots))
        files = list(dict.fromkeys(name for each in patterns for name in _files(each, tree, context.deadline)))
        if not files:
            raise ToolError(f"there is no such log in {tree.where}. The user can grant more, as in read=/var/log")
        since, unread = time.time() - hours * 3600 if hours > 0 else 0, []

        def blocks(name: str) -> Iterator[bytes]:
            try:
                yield from _blocks(str(tree.file(name)), encoding, since, context.deadline)
            except ToolError as error:
                context.deadline.check()
                unread.append(f"NOT read: {error}")

        rows = sorted(clusters_of(map(blocks, files), context.redactor), key=_urgency)
        events = count(sum(row["count"] for row in rows), "event")
        more = [f"[and {count(len(rows) - _MOST_KINDS, 'further kind')}]"] * (len(rows) > _MOST_KINDS)
        heading = f"{events} of {count(len(rows), 'kind')} in {clip(', '.join(files), 1000)}. Each with an example:"
        return "\n".join([*unread, heading, *map(_row, rows[:_MOST_KINDS]), *more])

    return [Tool(func=inspect_logs, read_only=True, timeout=300)]


def _files(pattern: str, tree: DiskTree, deadline: Deadline) -> Iterator[str]:
    if len(pattern) > _LONGEST_PATTERN:
        raise ToolError(f"a path or glob may have {_LONGEST_PATTERN} characters")
    is_glob = re.search(r"(?<![^/])[^/*?[]*[*?[]", pattern)
    start = (pattern[: is_glob.start()] or ".") if is_glob else pattern
    wanted = f"{tree.shown(tree.resolve(start))}/{pattern[is_glob.start() :]}" if is_glob else ""
    is_folder = tree.resolve(start).is_dir()
    for name in tree.walk(start, deadline):
        matches = (
            fnmatch(name, wanted.removeprefix("./").replace("**/", "*")) if is_glob else re.search(_USUAL_NAME, name)
        )
        if (matches or not is_folder) and tree.allows(name):
            yield name


def _blocks(path: str, encoding: str, since: float, deadline: Deadline) -> Iterator[bytes]:
    from reach_ci.logs.parsing.timestamps import time_of
    from reach_ci.logs.reading.streams import file_blocks

    now, has_begun = time.time(), not since

    def dated(line: bytes) -> float:
        return time_of(line[:_BYTES_WITH_THE_TIME], now) or 0

    for block in file_blocks(path, encoding):
        deadline.check()
        if not has_begun:
            lines = block.splitlines(keepends=True)
            last = next(filter(None, map(dated, reversed(lines))), None)
            if last and last < since:
                continue
            if last:  # Lines with no time at all cannot be told apart, and are all kept.
                first = next(at for at, line in enumerate(lines) if dated(line) >= since)
                block = b"".join(lines[first:])
            has_begun = True
        yield block


def _urgency(row: dict[str, Any]) -> int:
    levels = {label.partition(" ")[0] for label in row["counts"]}
    return next((rank for rank, level in enumerate(("fatal", "error", "warning")) if level in levels), 3)


def _row(row: dict[str, Any]) -> str:
    return f"- {', '.join(f'{number} {label}' for label, number in row['counts'].most_common())}: {row['example']}"
