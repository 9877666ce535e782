"""A folder on disk, as an agent may see it."""

import os
import stat
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from reach_ci.agent.tools.tree import FILE_LIMIT, refuse_large, refuse_odd, refuse_withheld
from reach_ci.calls.context import Context
from reach_ci.core.deadline import Deadline
from reach_ci.core.decoding import decode
from reach_ci.core.errors import ToolError, UsageError
from reach_ci.core.text import byte_size
from reach_ci.git.path_kinds import matcher
from reach_ci.redaction.secret_files import is_secret_file

_NOT_SEARCHED = frozenset({"node_modules", ".venv", "venv", "__pycache__", ".cache", ".mypy_cache", ".tox"})


class DiskTree:
    """The `folder` is made if it is missing. `others` are further folders that may be read.

    `overlay` has texts that stand in for files. `secret_paths` are files of secrets whose names do not say so.
    """

    def __init__(
        self,
        folder: str | Path,
        others: Sequence[str],
        context: Context,
        overlay: Mapping[str, str] = {},
        secret_paths: Collection[str] = (),
    ) -> None:
        self._secret_paths = secret_paths
        self.root = Path(folder).expanduser().resolve()
        self.roots = [self.root, *(self.at(each) for each in others)]
        try:
            self.root.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"cannot make the folder {self.root} ({error.strerror}); check working_dir") from None
        for missing in (root for root in self.roots if not root.exists()):
            raise UsageError(f"the agent's folder {missing} does not exist; check the grants")
        self.where = " and ".join(["the working folder", *map(str, self.roots[1:])])
        self._overlay = {self.root / path: text.encode() for path, text in overlay.items()}
        self._home = context.settings.environment.home.resolve()
        self._project = context.project.root.resolve()
        self._is_ignored = matcher(context.settings.review.ignore)

    def at(self, path: str) -> Path:
        return Path(os.path.realpath(self.root / os.path.expanduser(path)))

    def resolve(self, path: str, roots: Sequence[Path] = ()) -> Path:
        """Links are followed first, and both the name given and the real one must be harmless."""
        refuse_odd(path)
        real = self.at(path)
        if not (root := next((root for root in roots or self.roots if real.is_relative_to(root)), None)):
            raise ToolError(f"{path} is outside {' and '.join(map(str, roots)) or self.where}")
        is_folder = os.path.isdir(real)
        names = (os.path.relpath(self.root / path, root), real.relative_to(root).as_posix())
        is_secret = any(name in self._secret_paths or is_secret_file(name, is_folder=is_folder) for name in names)
        is_the_systems = real.is_relative_to("/proc") or real.is_relative_to("/sys")
        is_ours = real.parent == self._home and real.name.startswith(("config.toml", "store.db"))
        in_project = f"{real.relative_to(self._project)}{'/' * is_folder}" if real.is_relative_to(self._project) else ""
        is_ignored = bool(in_project) and self._is_ignored(in_project)
        refuse_withheld(path, is_secret or is_the_systems or is_ours, is_ignored)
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
            refuse_large(path, real.stat().st_size)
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
        """Judging a path costs more than reading its file, so only those that match are judged, by `content`."""
        file = os.path.join(self.root, name)
        facts = os.lstat(file)
        if not stat.S_ISREG(facts.st_mode) or facts.st_size > FILE_LIMIT:
            return False
        with open(file, "rb", buffering=0) as source:
            return wanted in decode(source.read()).casefold()
