"""Search a commit or the work tree with `git grep`."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from reach_ci.git.repository import GitError, Repository

_MOST_OUTPUT = 4_000_000
_TIMEOUT = 20
_LARGE_INDEX = 300_000
_MOST_STALE = 1000
# Not -I: the change's own attributes could call any file binary, and so hide it.
_GREP = ("grep", "--no-color", "--no-textconv", "--no-column", "--no-recurse-submodules", "--text", "-z", "-n")
_GLOBS = "--no-literal-pathspecs"
_ROW = re.compile(rb"([^\0]*+)\0(\d+)\0([^\n]*+)\n")


class LineMatch(NamedTuple):
    path: str
    number: int
    text: str


class Matches(NamedTuple):
    lines: list[LineMatch]
    is_cut: bool = False


def search(repository: Repository, commit: str, pattern: str, globs: Sequence[str] = ()) -> Matches:
    """With no `commit`, the files on disk that git does not ignore. A bad pattern is an error, and no empty result."""
    if not commit:
        return _grep(repository, pattern, "--untracked", [_GLOBS], globs)
    if (stale := _differing_on_disk(repository, commit, globs)) is None:
        return _grep(repository, pattern, commit, [_GLOBS], globs)
    on_disk = _grep(repository, pattern, "", [_GLOBS], globs)
    packed = _grep(repository, pattern, commit, [], sorted(stale)) if stale else Matches([])
    lines = [line for line in on_disk.lines if line.path not in stale] + packed.lines
    return Matches(sorted(lines), on_disk.is_cut or packed.is_cut)


def has_files(repository: Repository, commit: str, globs: Sequence[str]) -> bool:
    where = (f"--with-tree={commit}",) if commit else ("--cached", "--others", "--exclude-standard")
    return bool(repository.run(_GLOBS, "ls-files", *where, "--", *globs))


def _differing_on_disk(repository: Repository, commit: str, globs: Sequence[str]) -> set[str] | None:
    """Unpacking a large commit is several times slower than reading its checkout. None where that gains nothing."""
    index = repository.git_path("index")
    if not index.exists() or index.stat().st_size < _LARGE_INDEX:
        return None
    if repository.git_path("info/sparse-checkout").exists():
        return None
    names = repository.run(_GLOBS, "diff-index", "--name-only", "--ignore-submodules", "-z", commit, "--", *globs)
    stale = set(os.fsdecode(names).split("\0")[:-1])
    return stale if len(stale) <= _MOST_STALE else None


def _grep(repository: Repository, pattern: str, where: str, options: Sequence[str], paths: Sequence[str]) -> Matches:
    for dialect in ("-P", "-E"):
        arguments = (*options, *_GREP, dialect, f"-e{pattern}", *filter(None, [where]), "--", *paths)
        found = repository.attempt(*arguments, timeout=_TIMEOUT, enough=_MOST_OUTPUT)
        if "USE_LIBPCRE" not in found.complaint:
            break
    if found.status not in (0, 1):
        raise GitError(f"the search failed: {found.complaint}")
    lines, at = [], 0
    while row := _ROW.match(found.output, at):
        path, at = os.fsdecode(row[1]).removeprefix(f"{where}:"), row.end()
        lines.append(LineMatch(path, int(row[2]), row[3].decode(errors="replace")))
    return Matches(lines, len(found.output) > _MOST_OUTPUT)
