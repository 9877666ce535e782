"""Decide which change is meant: two commits, the index, the work tree or a diff file."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from reach_ci.core.decoding import decode
from reach_ci.core.errors import UsageError
from reach_ci.git.pin import Pin
from reach_ci.git.repository import Repository

if TYPE_CHECKING:
    from reach_ci.git.diff import FileDiff

DIFF_LIMIT = 128 * 1024 * 1024
STAGED = ":staged"  # As a head, what the index holds. No ref can be named so.

_DEFAULT_BRANCHES = (
    *(f"refs/remotes/origin/{name}" for name in ("HEAD", "main", "master")),
    *(f"refs/heads/{name}" for name in ("main", "master", "trunk", "develop")),
)
# Untracked, these are the user's tools and settings rather than part of a change.
_NOT_PART_OF_A_CHANGE = (".env", "agent_reach.y*ml", ".venv/", "venv/", "node_modules/", "__pycache__/")
_OWN_REVIEW = "a change cannot alter its own review"


class RangeRequest(NamedTuple):
    base: str = ""
    head: str = ""
    diff: str = ""


class ChangeRange(NamedTuple):
    """An empty `head` is the work tree. With a `patch`, git plays no part, and `series` may have its steps."""

    request: RangeRequest
    label: str
    pin: Pin
    base: str = ""
    head: str = ""
    untracked: tuple[bytes, ...] = ()
    patch: "list[FileDiff] | None" = None
    series: "tuple[FileDiff, ...]" = ()


def resolve_range(request: RangeRequest, repository: Repository | None) -> ChangeRange:
    if request.diff:
        if request.base or request.head:
            raise UsageError("give either --diff or --base and --head, not both")
        return _from_diff(request)
    if repository is None:
        raise UsageError("this folder is in no git repository; run inside one, or pass a diff with --diff FILE")
    checked_out, named_head, named_base = repository.commits(["HEAD", request.head or "HEAD", request.base or "HEAD"])
    if request.head == STAGED:
        return _staged(request, repository, checked_out, named_base)
    if checked_out is None and not (request.base or request.head):
        return _work_tree(request, repository, _empty_tree(repository), None, "the new repository")
    head = named_head or _on_origin(repository, request.head, "--head")
    if request.base:
        base = _fork_point(repository, named_base or _on_origin(repository, request.base, "--base"), head)
        if base == head and not request.head:
            return _work_tree(request, repository, base, head, request.base)
        return between(request, repository, base, head, f"{request.base}..{request.head or 'HEAD'}", checked_out)
    branch, base = _default_fork_point(repository, head)
    if not request.head:
        change_range = _work_tree(request, repository, base, head, branch)
        if (
            change_range.untracked
            or repository.ask("diff", "--quiet", "--no-ext-diff", "--no-textconv", base, "--") is None
        ):
            return change_range
    elif base != head:
        return between(request, repository, base, head, f"{branch}..{request.head}", checked_out)
    return between(request, repository, parent_of(repository, head), head, f"commit {head:.10}", checked_out)


def between(
    request: RangeRequest, repository: Repository, base: str, head: str, label: str, checked_out: str | None = None
) -> ChangeRange:
    # Only the reviewed commits that are checked out can have touched the work tree's files.
    tip = head if head == checked_out else repository.merge_base("HEAD", head)
    return ChangeRange(request, label, _pin(repository, base, tip), base, head)


def parent_of(repository: Repository, commit: str) -> str:
    if parent := repository.commit(f"{commit}^"):
        return parent
    if b"\nparent " in repository.run("cat-file", "commit", commit).partition(b"\n\n")[0]:
        raise UsageError(f"this shallow clone lacks the parent of {commit:.10}; run git fetch --deepen=1")
    return _empty_tree(repository)


def _empty_tree(repository: Repository) -> str:
    return repository.run("hash-object", "-t", "tree", os.devnull).decode().strip()


def _on_origin(repository: Repository, revision: str, option: str) -> str:
    if commit := repository.commit(f"origin/{revision}"):
        return commit
    cure = "for a range, write --base A --head B" if ".." in revision else "check the name, or git fetch it"
    raise UsageError(f'{option} "{revision}" is no commit in this repository; {cure}')


def _fork_point(repository: Repository, base: str, head: str) -> str:
    """As in a merge request, what the base gained since the branch left it is not part of the change."""
    if fork_point := repository.merge_base(base, head):
        return fork_point
    if repository.ask("rev-parse", "--is-shallow-repository") == "true":
        raise UsageError("this shallow clone lacks the commit where the branches part; run git fetch --unshallow")
    return base


def _default_fork_point(repository: Repository, head: str) -> tuple[str, str]:
    listing = repository.run("for-each-ref", "--format=%(refname) %(symref)", *_DEFAULT_BRANCHES)
    branches = dict(row.split(" ") for row in listing.decode(errors="replace").splitlines())
    for name in _DEFAULT_BRANCHES:
        if name in branches:
            return (branches[name] or name).split("/", 2)[2], _fork_point(repository, name, head)
    return "HEAD", head


def _work_tree(request: RangeRequest, repository: Repository, base: str, head: str | None, against: str) -> ChangeRange:
    excluded = [f"--exclude={pattern}" for pattern in _NOT_PART_OF_A_CHANGE]
    names = repository.run("ls-files", "-z", "--others", "--exclude-standard", *excluded).split(b"\0")
    # An empty file is most likely where the shell is sending this very report.
    untracked = tuple(
        name for name in names[:-1] if name[-1:] != b"/" and (repository.root / os.fsdecode(name)).lstat().st_size
    )
    return ChangeRange(request, f"the work tree against {against}", _pin(repository, base, head), base, "", untracked)


def _staged(request: RangeRequest, repository: Repository, head: str | None, named_base: str | None) -> ChangeRange:
    """The index as a tree, which is then read like a commit: what is on disk but not staged plays no part."""
    tree = repository.attempt("write-tree")
    if tree.status:
        cure = "resolve the conflicts and git add the files" if "unmerged" in tree.complaint else "check git status"
        raise UsageError(f"git cannot commit what is staged ({tree.complaint.splitlines()[0]}); {cure}")
    base = head or _empty_tree(repository)
    if request.base and head:
        base = _fork_point(repository, named_base or _on_origin(repository, request.base, "--base"), head)
    label = f"the index against {request.base or 'HEAD'}"
    return ChangeRange(request, label, _pin(repository, base, head), base, tree.output.decode().strip())


def _pin(repository: Repository, base: str, tip: str | None) -> Pin:
    listing = repository.run("diff-tree", "-r", "-z", "--name-only", base, tip) if tip and tip != base else b""
    return Pin(base, frozenset(map(os.fsdecode, listing.split(b"\0"))), _OWN_REVIEW)


def _from_diff(request: RangeRequest) -> ChangeRange:
    from reach_ci.git.diff_parser import parse_diff
    from reach_ci.git.series import OutOfOrder, joined

    name = "standard input" if request.diff == "-" else request.diff
    try:
        with sys.stdin.buffer if request.diff == "-" else Path(request.diff).open("rb") as source:
            data = source.read(DIFF_LIMIT + 1)
    except OSError as error:
        raise UsageError(f"cannot read the diff {name}: {error.strerror}; check --diff") from None
    if len(data) > DIFF_LIMIT:
        raise UsageError(f"{name} is larger than the limit of {DIFF_LIMIT // 2**20} MiB; review it in parts")
    text = decode(data)
    files = parse_diff(text, name)
    if text.strip() and not files:
        raise UsageError(f"{name} holds no unified diff; make one with git diff --no-color, or diff -u")
    touched = frozenset(path for file in files for path in (file.path, file.old_path))
    try:
        whole = joined(files)
    except OutOfOrder as error:
        problem = f"{name} has patches to {error} that do not follow from each other"
        raise UsageError(f"{problem}; give them all, oldest first, or make one diff with git diff A B") from None
    series = tuple(files) if len(whole) < len(files) else ()
    return ChangeRange(request, name, Pin(None, touched, _OWN_REVIEW), patch=whole, series=series)
