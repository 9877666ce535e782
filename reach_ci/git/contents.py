"""Read a change, and the files around it, from git."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from reach_ci.core.text import printable_path
from reach_ci.git.change_range import ChangeRange
from reach_ci.git.diff import FileDiff
from reach_ci.git.diff_parser import parse_diff
from reach_ci.git.file_types import is_text, source_of
from reach_ci.git.repository import Repository

FILE_LIMIT = 16 * 1024 * 1024

# Spelt out in full, so that neither the user's git settings nor the change's own can bend the result.
BIG_FILES = ("-c", f"core.bigFileThreshold={FILE_LIMIT}")
PATCH = (
    *("--no-color", "--no-ext-diff", "--no-textconv"),
    *("--no-relative", "--full-index", "--src-prefix=a/", "--dst-prefix=b/", "--unified=3", "--inter-hunk-context=0"),
    *("--diff-algorithm=myers", "--submodule=short", "--ignore-submodules=dirty", f"-O{os.devnull}"),
)
_DIFF = (*BIG_FILES, "diff", *PATCH)


def changed_files(change_range: ChangeRange, repository: Repository | None) -> list[FileDiff]:
    if change_range.patch is not None or repository is None:
        return change_range.patch or []
    output = repository.run(
        *_DIFF, "--find-renames", "-l5000", *filter(None, (change_range.base, change_range.head)), "--"
    )
    files = parse_diff(output.decode(errors="replace"), "git diff")
    for name in change_range.untracked:
        path = printable_path(name)
        is_link = (repository.root / os.fsdecode(name)).is_symlink()
        files.append(
            FileDiff(path=path, old_path=path, disk_path=name, status="added", kind="symlink" if is_link else "binary")
        )
    opened = iter(
        _look_inside([file for file in files if _is_opaque(file)], repository, in_work_tree=not change_range.head)
    )
    return sorted((next(opened) if _is_opaque(file) else file for file in files), key=lambda file: file.path)


def _is_opaque(file: FileDiff) -> bool:
    """Attributes can force git to call text binary, and the reverse."""
    return file.kind == "binary" or (file.status == "added" and any("\0" in hunk.rows[0] for hunk in file.hunks))


def _look_inside(files: Sequence[FileDiff], repository: Repository, *, in_work_tree: bool) -> list[FileDiff]:
    """Judge by content what is binary: `-diff` in .gitattributes, UTF-16 or one NUL byte must hide no text."""
    if not files:
        return []
    old_sizes = repository.sizes([file.old_id for file in files])
    if in_work_tree:
        sizes = [None if file.status == "deleted" else _on_disk(repository.root, file).stat().st_size for file in files]
    else:
        sizes = repository.sizes([file.new_id for file in files])
    results = [
        structs.replace(file, kind="binary", hunks=[], added=0, removed=0, size=size)
        for file, size in zip(files, sizes, strict=True)
    ]
    with tempfile.TemporaryDirectory() as scratch:
        sides = [Path(scratch, "old"), Path(scratch, "new")]
        for side in sides:
            side.mkdir()
        small = [
            index
            for index, pair in enumerate(zip(old_sizes, sizes, strict=True))
            if max(pair[0] or 0, pair[1] or 0) <= FILE_LIMIT
        ]
        for batch in batches(small, [(old or 0) + (new or 0) for old, new in zip(old_sizes, sizes, strict=True)]):
            chosen = [files[index] for index in batch]
            versions = zip(
                repository.blobs([file.old_id for file in chosen]),
                new_contents(chosen, repository, repository.root if in_work_tree else None),
                strict=True,
            )
            for index, pair in zip(batch, versions, strict=True):
                if all(is_text(files[index].path, data or b"") for data in pair):
                    results[index] = structs.replace(results[index], kind="text")
                    for side, data in zip(sides, pair, strict=True):
                        (side / str(index)).write_bytes(source_of(data or b"").encode())
        output = repository.attempt(*_DIFF, "--no-index", "--no-renames", "--text", *map(str, sides)).output
    for diff in parse_diff(output.decode(), "git diff"):
        index = int(diff.path.rpartition("/")[2])
        results[index] = structs.replace(results[index], hunks=diff.hunks, added=diff.added, removed=diff.removed)
    return results


def batches(indexes: Sequence[int], sizes: Sequence[int]) -> list[list[int]]:
    """Groups that are small enough to hold in memory, however many images a change adds."""
    batches: list[list[int]] = []
    room = -1
    for index in indexes:
        if room < sizes[index]:
            batches.append([])
            room = FILE_LIMIT
        batches[-1].append(index)
        room -= sizes[index]
    return batches


def _on_disk(root: Path, file: FileDiff) -> Path:
    return root / os.fsdecode(file.disk_path)


def new_contents(files: Sequence[FileDiff], repository: Repository | None, folder: Path | None) -> list[bytes | None]:
    """Each file after the change: from `folder` if one is given, else from git's objects."""
    if folder is None:
        return repository.blobs([file.new_id for file in files]) if repository else [None] * len(files)
    contents: list[bytes | None] = []
    for file in files:
        path = Path(os.path.realpath(_on_disk(folder, file))) if b"\0" not in file.disk_path else folder
        # A diff file may name any path, and a link may point anywhere.
        readable = path.is_relative_to(folder.resolve()) and os.path.isfile(path) and path.stat().st_size <= FILE_LIMIT
        contents.append(path.read_bytes() if readable else None)
    return contents


def merged_in(head: str, repository: Repository | None) -> dict[str, FileDiff]:
    """If the checkout is a merge of `head` with another branch: by path, what that branch brought."""
    if not (head and repository) or f"\nparent {head}".encode() not in repository.run("cat-file", "commit", "HEAD"):
        return {}
    output = repository.run(*_DIFF, "--no-renames", head, "HEAD", "--")
    return {file.path: file for file in parse_diff(output.decode(errors="replace"), "git diff")}
