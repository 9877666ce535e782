"""The files that an agent may see: a folder on disk, or a commit."""

import os
import posixpath
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Protocol

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ToolError, UsageError
from reach_ci.core.git import Repository
from reach_ci.core.process import MIB
from reach_ci.core.text import byte_size, decode
from reach_ci.toolbox.kit.secret_files import is_secret_file
from reach_ci.toolbox.review.paths import matcher
from reach_ci.tools.context import Context

FILE_LIMIT = 16 * MIB

_NOT_SEARCHED = frozenset({"node_modules", ".venv", "venv", "__pycache__", ".cache", ".mypy_cache", ".tox"})
_BLOBS_AT_ONCE = 20
_LONGEST_PATH = 4096


class Tree(Protocol):
    """Each method raises `ToolError` for a path that may not be seen."""

    where: str

    def content(self, path: str) -> bytes: ...

    def entries(self, path: str) -> list[str]: ...

    def holding(self, text: str, path: str, deadline: Deadline) -> Iterator[tuple[str, bytes]]:
        """The files under `path` that may hold the text, with their content."""


def _refuse_odd(path: str) -> None:
    if len(path) > _LONGEST_PATH or "\0" in path:
        raise ToolError(f"that is no path: it holds a NUL, or more than {_LONGEST_PATH:,} characters")


def _refuse_withheld(path: str, is_secret: bool, is_ignored: bool) -> None:
    if is_secret or is_ignored:
        raise ToolError(f"{path} is withheld: {'it may hold secrets' if is_secret else 'review.ignore names it'}")


def _within_limit(path: str, size: int) -> None:
    if size > FILE_LIMIT:
        raise ToolError(f"{path} is larger than the limit of {FILE_LIMIT // MIB} MiB")


class DiskTree:
    """`others` are further folders that may be read. `overlay` has texts that stand in for files."""

    def __init__(
        self, folder: str | Path, others: Sequence[str], context: Context, overlay: Mapping[str, str] = {}
    ) -> None:
        self.root = Path(folder).expanduser().resolve()
        self.roots = [self.root, *(self.at(each) for each in others)]
        for missing in (root for root in self.roots if not root.exists()):
            raise UsageError(f"the agent's folder {missing} does not exist; check working_dir and the grants")
        self.where = " and ".join(["the working folder", *map(str, self.roots[1:])])
        self._overlay = {self.root / path: text.encode() for path, text in overlay.items()}
        self._home = context.settings.environment.home.resolve()
        self._project = (
            context.project.repository.root if context.project.repository else context.project.folder
        ).resolve()
        self._is_ignored = matcher(context.settings.review.ignore)

    def at(self, path: str) -> Path:
        return Path(os.path.realpath(self.root / os.path.expanduser(path)))

    def resolve(self, path: str, roots: Sequence[Path] = ()) -> Path:
        """Links are followed first, and both the name given and the real one must be harmless."""
        _refuse_odd(path)
        real = self.at(path)
        if not (root := next((root for root in roots or self.roots if real.is_relative_to(root)), None)):
            raise ToolError(f"{path} is outside {' and '.join(map(str, roots)) or self.where}")
        is_folder = os.path.isdir(real)
        names = (os.path.relpath(self.root / path, root), real.relative_to(root).as_posix())
        is_secret = any(is_secret_file(name, is_folder=is_folder) for name in names) or real.parts[1:2] in [
            ("proc",),
            ("sys",),
        ]
        is_ours = real.parent == self._home and real.name.startswith(("config.toml", "store.db"))
        is_ignored = real.is_relative_to(self._project) and self._is_ignored(
            f"{real.relative_to(self._project)}{'/' * is_folder}"
        )
        _refuse_withheld(path, is_secret or is_ours, is_ignored)
        return real

    def file(self, path: str) -> Path:
        """Only a regular one: reading a pipe or a device may never end."""
        real = self.resolve(path)
        if not os.path.isfile(real):
            raise ToolError(f"{path} is a folder" if os.path.isdir(real) else f"there is no file {path}")
        return real

    def content(self, path: str) -> bytes:
        if (replaced := self._overlay.get(self.resolve(path))) is not None:
            return replaced
        try:
            real = self.file(path)
            _within_limit(path, real.stat().st_size)
            return real.read_bytes()
        except OSError as error:
            raise ToolError(f"cannot read {path}: {error.strerror}") from None

    def entries(self, path: str) -> list[str]:
        try:
            return [self._entry(os.path.join(path, name), name) for name in sorted(os.listdir(self.resolve(path)))]
        except OSError as error:
            raise ToolError(f"cannot list {path}: {error.strerror}") from None

    def _entry(self, path: str, name: str) -> str:
        with suppress(ToolError, OSError):
            real = self.resolve(path)
            return f"{name}/" if real.is_dir() else f"{name} ({byte_size(real.stat().st_size)})"
        return f"{name} (cannot be read)"

    def walk(self, path: str, deadline: Deadline) -> Iterator[str]:
        """Names that are still to be resolved. Links to folders are not followed."""
        start = self.resolve(path)
        if not os.path.isdir(start):
            yield self.shown(self.file(path))
        for folder, folders, names in os.walk(start):
            deadline.check()
            folders[:] = sorted(
                each for each in folders if each not in _NOT_SEARCHED and self.allows(f"{folder}/{each}")
            )
            prefix = f"{self.shown(Path(folder))}/".removeprefix("./")
            yield from (prefix + name for name in sorted(names))

    def allows(self, path: str) -> bool:
        with suppress(ToolError):
            return bool(self.resolve(path))
        return False

    def shown(self, real: Path) -> str:
        return str(real.relative_to(self.root) if real.is_relative_to(self.root) else real)

    def holding(self, text: str, path: str, deadline: Deadline) -> Iterator[tuple[str, bytes]]:
        replaced = [
            self.shown(file) for file in self._overlay if file.is_relative_to(self.resolve(path)) and not file.exists()
        ]
        wanted = text.casefold()
        for name in chain(replaced, self.walk(path, deadline)):
            deadline.check()
            with suppress(ToolError, OSError):
                if (self._overlay and self.root / name in self._overlay) or self._may_hold(name, wanted):
                    yield name, self.content(name)

    def _may_hold(self, name: str, wanted: str) -> bool:
        """Resolving a path costs more than reading its file, so only the files that match are resolved."""
        file = os.path.join(self.root, name)
        facts = os.lstat(file)
        if is_secret_file(name) or not stat.S_ISREG(facts.st_mode) or facts.st_size > FILE_LIMIT:
            return False
        with open(file, "rb") as source:
            return wanted in decode(source.read()).casefold()


class CommitTree:
    """Read through git alone, so a link is only its text and nothing in the checkout counts."""

    where = "the repository"

    def __init__(self, repository: Repository, commit: str, is_ignored: Callable[[str], bool]) -> None:
        self._repository = repository
        self._commit = commit
        self._is_ignored = is_ignored

    @cached_property
    def _files(self) -> dict[str, tuple[str, int]]:
        rows = (
            os.fsdecode(row).split("\t", 1)
            for row in self._repository.run("ls-tree", "-r", "-z", "-l", self._commit).split(b"\0")[:-1]
        )
        facts = ((name, about.split()) for about, name in rows)
        return {name: (object_id, int(size)) for name, (_, _, object_id, size) in facts if size.isdigit()}

    def _name(self, path: str) -> str:
        _refuse_odd(path)
        name = posixpath.normpath(path.lstrip("/"))
        _refuse_withheld(
            path, is_secret_file(name, is_folder=name not in self._files), name != "." and self._is_ignored(name)
        )
        return name

    def content(self, path: str) -> bytes:
        if (name := self._name(path)) not in self._files:
            raise ToolError(f"there is no file {path}")
        object_id, size = self._files[name]
        _within_limit(path, size)
        return self._repository.blobs([object_id])[0] or b""

    def entries(self, path: str) -> list[str]:
        prefix = f"{self._name(path)}/".removeprefix("./")
        below = (name.removeprefix(prefix).partition("/") for name in self._files if name.startswith(prefix))
        if not (entries := sorted({name + slash for name, slash, _ in below})):
            raise ToolError(f"there is no folder {path}")
        return entries

    def holding(self, text: str, path: str, deadline: Deadline) -> Iterator[tuple[str, bytes]]:
        # Not -I: the change's own attributes could call any file binary, and so hide it.
        command = (
            "grep",
            "--no-color",
            "--no-textconv",
            "-z",
            "-l",
            "-i",
            "-F",
            "-e",
            text,
            self._commit,
            "--",
            self._name(path),
        )
        rows = self._repository.attempt(*command).output.split(b"\0")[:-1]
        found = (os.fsdecode(row).partition(":")[2] for row in rows)
        names = [
            name
            for name in found
            if self._files[name][1] <= FILE_LIMIT and not (is_secret_file(name) or self._is_ignored(name))
        ]
        for at in range(0, len(names), _BLOBS_AT_ONCE):
            deadline.check()
            batch = names[at : at + _BLOBS_AT_ONCE]
            yield from zip(
                batch,
                (blob or b"" for blob in self._repository.blobs([self._files[name][0] for name in batch])),
                strict=True,
            )
