"""A file of secrets stays one under a new name."""

from collections.abc import Sequence

from reach_ci.git.diff import FileDiff
from reach_ci.redaction.secret_files import holdings_of, is_secret_file
from reach_ci.review.step_outputs import Change


def former_paths(files: Sequence[FileDiff]) -> dict[str, str]:
    """By path, the name that a file had while that name said that it holds secrets."""
    former = {file.path: file.old_path for file in files if file.old_path != file.path and holdings_of(file.old_path)}
    # Git pairs no untracked file with a deleted one, and most other programs' diffs know no renames.
    deleted = {file.path: _rows(file) for file in files if file.status == "deleted" and is_secret_file(file.path)}
    for file in (file for file in files if deleted and file.status == "added"):
        rows = _rows(file)
        for path, old_rows in deleted.items():
            if len(rows & old_rows) * 2 >= max(len(rows), len(old_rows)) > 0:
                former.setdefault(file.path, path)
    return former


def secret_paths(change: Change) -> frozenset[str]:
    """Both names of each file that is one of secrets by either. A diff that is not applied leaves the old on disk."""
    pairs = ((file.path, file.former_path or file.diff.old_path) for file in change.files)
    return frozenset(path for pair in pairs if any(map(is_secret_file, pair)) for path in pair)


def _rows(file: FileDiff) -> set[str]:
    """Brackets and the like stand in any file."""
    return {row.strip() for row in file.text().split("\n") if any(map(str.isalnum, row))}
