"""A commit, as an agent may see it."""

import os
import posixpath
from collections.abc import Callable, Collection, Iterator
from functools import cached_property

from reach_ci.agent.tools.tree import FILE_LIMIT, refuse_large, refuse_odd, refuse_withheld
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ToolError
from reach_ci.git.repository import Repository
from reach_ci.redaction.secret_files import is_secret_file

_BLOBS_AT_ONCE = 20
# Not -I: the change's own attributes could call any file binary, and so hide it.
_GREP = ("grep", "--no-color", "--no-textconv", "-z", "-l", "-i", "-F", "-e")


class CommitTree:
    """Read through git alone, so a link is only its text and nothing in the checkout counts.

    `secret_paths` are files of secrets whose names do not say so.
    """

    where = "the repository"

    def __init__(
        self, repository: Repository, commit: str, is_ignored: Callable[[str], bool], secret_paths: Collection[str]
    ) -> None:
        self._secret_paths = secret_paths
        self._repository = repository
        self._commit = commit
        self._is_ignored = is_ignored

    @cached_property
    def _files(self) -> dict[str, tuple[str, int]]:
        listing = self._repository.run("ls-tree", "-r", "-z", "-l", self._commit)
        rows = (os.fsdecode(row).split("\t", 1) for row in listing.split(b"\0")[:-1])
        facts = ((name, about.split()) for about, name in rows)
        return {name: (object_id, int(size)) for name, (_, _, object_id, size) in facts if size.isdigit()}

    def _name(self, path: str) -> str:
        refuse_odd(path)
        name = posixpath.normpath(path.lstrip("/"))
        refuse_withheld(path, self._is_secret(name), name != "." and self._is_ignored(name))
        return name

    def _is_secret(self, name: str) -> bool:
        return name in self._secret_paths or is_secret_file(name, is_folder=name not in self._files)

    def content(self, path: str) -> bytes:
        if (name := self._name(path)) not in self._files:
            raise ToolError(f"there is no file {path}")
        object_id, size = self._files[name]
        refuse_large(path, size)
        return self._repository.blobs([object_id])[0] or b""

    def entries(self, path: str) -> list[str]:
        prefix = f"{self._name(path)}/".removeprefix("./")
        below = (name.removeprefix(prefix).partition("/") for name in self._files if name.startswith(prefix))
        if not (entries := sorted({name + slash for name, slash, _ in below})):
            raise ToolError(f"there is no folder {path}")
        return entries

    def holding(self, text: str, path: str, deadline: Deadline) -> Iterator[tuple[str, bytes]]:
        rows = self._repository.attempt(*_GREP, text, self._commit, "--", self._name(path)).output.split(b"\0")[:-1]
        names = list(filter(self._may_be_read, (os.fsdecode(row).partition(":")[2] for row in rows)))
        for at in range(0, len(names), _BLOBS_AT_ONCE):
            deadline.check()
            batch = names[at : at + _BLOBS_AT_ONCE]
            blobs = self._repository.blobs([self._files[name][0] for name in batch])
            yield from ((name, blob or b"") for name, blob in zip(batch, blobs, strict=True))

    def _may_be_read(self, name: str) -> bool:
        return self._files[name][1] <= FILE_LIMIT and not (self._is_secret(name) or self._is_ignored(name))
