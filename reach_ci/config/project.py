"""Which version of the project's own files counts. A change's author controls the checkout."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from reach_ci.config import kept
from reach_ci.core.deadline import Deadline
from reach_ci.core.document import SIZE_LIMIT
from reach_ci.core.errors import UsageError
from reach_ci.git.pin import Pin, target_branch_pin
from reach_ci.git.repository import GitError, Repository, find_repository


class ProjectFile(Struct, frozen=True):
    """`data` is None where the version that counts has no such file."""

    path: Path
    data: bytes | None
    pin: Pin | None = None

    @property
    def name(self) -> str:
        return shown_name(self.path)


def shown_name(path: Path) -> str:
    relative = os.path.relpath(path)
    return str(path) if relative.startswith("..") else relative


class Project:
    def __init__(self, folder: Path, repository: Repository | None, pin: Pin | None = None) -> None:
        self.folder = folder
        self.repository = repository
        self.pin = pin

    @classmethod
    def at(cls, folder: Path | None = None) -> "Project":
        """The work tree around this folder, by default the current one."""
        folder = folder or Path.cwd()
        return cls(folder, find_repository(folder))

    def within(self, deadline: Deadline) -> "Project":
        """Its git commands end at this deadline."""
        return Project(self.folder, self.repository and self.repository.within(deadline), self.pin)

    def pinned(self, target_tip: str | None) -> "Project":
        return Project(self.folder, self.repository, target_branch_pin(target_tip))

    @property
    def root(self) -> Path:
        return self.repository.root if self.repository else self.folder

    @property
    def folders(self) -> list[Path]:
        """The current folder and its parents up to the repository's root, nearest first."""
        chain = [self.folder, *self.folder.parents]
        return chain[: chain.index(self.root) + 1]

    @property
    def distrusts_checkout(self) -> bool:
        return bool(self.pin and self.pin.paths is None)

    def read(self, paths: Sequence[Path]) -> list[ProjectFile]:
        pinned = {path: name for path in paths if (name := self._pinned_name(path))}
        stored: dict[Path, bytes | None] = {}
        if self.repository and self.pin and self.pin.commit:
            names = [f"{self.pin.commit}:{name}" for name in pinned.values()]
            stored = dict(zip(pinned, self.repository.blobs(names), strict=True))
        # A project that was only fetched has no files here, so a path of its choosing must not lead to ours.
        is_elsewhere = bool(self.pin and self.repository and self.repository.is_scratch)
        return [
            ProjectFile(path, stored.get(path), self.pin)
            if path in pinned or is_elsewhere
            else ProjectFile(path, read_file(path))
            for path in paths
        ]

    def is_tracked(self, path: Path) -> bool:
        """Whether the file may have come with a clone, and so be a stranger's."""
        try:
            return any(self.repository and self.repository.is_tracked(name) for name in self._names(path))
        except (GitError, UsageError) as error:
            name = shown_name(path)
            other_cure = "set its variables in the environment" if path.name == ".env" else f"add --settings {name}"
            raise UsageError(f"only git can tell whether {name} came with a clone: {error}, or {other_cure}") from None

    def _names(self, path: Path) -> list[str]:
        """The path from the root, and that of the file it links to: a change could edit either."""
        root = self.root
        spellings = dict.fromkeys([os.path.abspath(path), os.path.realpath(path)])
        return [Path(each).relative_to(root).as_posix() for each in spellings if Path(each).is_relative_to(root)]

    def _pinned_name(self, path: Path) -> str | None:
        if self.pin is None:
            return None
        return next((name for name in self._names(path) if self.pin.paths is None or name in self.pin.paths), None)


def read_file(path: Path) -> bytes | None:
    if kept.has(path):
        return kept.content(path)
    try:
        with path.open("rb") as file:
            # One byte past the limit is enough to refuse it by. A pipe or a device tells no size.
            return file.read(min(os.fstat(file.fileno()).st_size or SIZE_LIMIT, SIZE_LIMIT) + 1)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
        return None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}; fix its permissions or move it away") from None
