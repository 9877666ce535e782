"""The commits of a change, one by one."""

import re
from collections.abc import Iterator

from reach_ci.core.events import Say
from reach_ci.core.text import byte_size
from reach_ci.git.change_range import ChangeRange
from reach_ci.git.contents import BIG_FILES, FILE_LIMIT, PATCH, batches
from reach_ci.git.diff import FileDiff
from reach_ci.git.diff_parser import parse_diff
from reach_ci.git.repository import Repository

_COMMITS_SHOWN = 20
_COMMITS_SEARCHED = 250
_LARGEST_COMMIT = 4 * FILE_LIMIT
_EACH_COMMIT = ("diff-tree", "--stdin", "-r", "--find-renames", "--diff-filter=d")


def commit_messages(change_range: ChangeRange, repository: Repository | None) -> list[str]:
    """One for each commit, oldest first."""
    if change_range.patch is not None or repository is None:
        return []
    selection = [f"--max-count={_COMMITS_SHOWN}", change_range.head or "HEAD", "--not", change_range.base, "--"]
    listing = repository.attempt(
        "log", "-z", "--no-show-signature", "--encoding=UTF-8", "--format=%B", *selection
    ).output
    return [message.strip() for message in reversed(listing.decode(errors="replace").split("\0")[:-1])]


def commit_patches(base: str, head: str, repository: Repository, say: Say) -> Iterator[tuple[str, FileDiff]]:
    """The files that each commit wrote, the latest first. Nothing for a lone commit, whose patch is the change."""
    # A commit at the edge of a shallow clone seems to have no parent, and to add every file.
    selection = ["--min-parents=1", "--max-parents=1", f"--max-count={_COMMITS_SEARCHED}"]
    listing = repository.attempt("rev-list", *selection, head or "HEAD", "--not", base, "--").output
    if listing.count(b"\n") < (2 if head else 1):
        return
    # Together they may be many times the size of the change, as when dependencies were committed and taken back.
    weights = _weights(listing, repository)
    commits = [commit for commit, weight in weights.items() if weight <= _LARGEST_COMMIT]
    for commit in (commit for commit in weights if commit not in commits):
        say("WARNING", f"Commit {commit:.10} was not searched by itself, as it writes {byte_size(weights[commit])}")
    for batch in batches(range(len(commits)), [weights[commit] for commit in commits]):
        request = "".join(f"{commits[index]}\n" for index in batch).encode()
        for commit, patch in _by_commit(repository.run(*BIG_FILES, *_EACH_COMMIT, "-p", *PATCH, stdin=request)):
            yield from ((commit, file) for file in parse_diff(patch, "git diff"))


def _by_commit(output: bytes) -> Iterator[tuple[str, str]]:
    _, *parts = re.split(r"(?m)^([0-9a-f]{40,64})\n", output.decode(errors="replace"))
    return zip(parts[::2], parts[1::2], strict=True)


def _weights(listing: bytes, repository: Repository) -> dict[str, int]:
    """By commit, the bytes of the files that it changes, in the larger of their two versions."""
    changed = {
        commit: [ids for row in rows.split("\n") if (ids := row.split()[2:4]) and ids[0] != ids[1]]
        for commit, rows in _by_commit(repository.run(*_EACH_COMMIT, "--raw", stdin=listing))
    }
    ids = list({each for pairs in changed.values() for pair in pairs for each in pair})
    sizes = {each: size for each, size in zip(ids, repository.sizes(ids), strict=True) if size and size <= FILE_LIMIT}
    return {
        commit: sum(max(sizes.get(each, 0) for each in pair) for pair in pairs) for commit, pairs in changed.items()
    }
