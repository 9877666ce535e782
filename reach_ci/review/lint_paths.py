"""Which of the repository's files a path in a lint report means."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from reach_ci.config.project import Project
from reach_ci.git.diff import LONGEST_PATH

_ABSOLUTE = "/|[A-Za-z]:/"


def _composed(path: str) -> str:
    """macOS may spell an accent apart from its letter, where git has the two as one character."""
    return unicodedata.normalize("NFC", path)


class ReportPaths:
    def __init__(self, project: Project, changed: Collection[str]) -> None:
        self._project = project
        self._changed = changed
        self._changed_by_form = {_composed(path): path for path in changed}

    def resolve(self, paths: set[str], report: Path) -> dict[str, str]:
        """By path as it is given, the file from the root. Those that fit no file are left out."""
        clean = {each: posixpath.normpath(each.replace("\\", "/")) for each in paths if 0 < len(each) <= LONGEST_PATH}
        relative = [path for path in clean.values() if not re.match(_ABSOLUTE, path)]
        root, own = self._project.root, Path(os.path.realpath(report)).parent
        # A linter runs in one folder: the one that explains the most paths, and of those the nearest to its report.
        above = [folder for folder in (own, *own.parents) if folder.is_relative_to(root) and folder != root]
        folders = [os.path.relpath(folder, root) for folder in dict.fromkeys([*above, self._project.folder, root])]
        folders.sort(key=lambda folder: -sum(self._exists(posixpath.join(folder, path)) for path in relative))
        found = {given: self._file(path, folders) for given, path in clean.items()}
        return {given: self._as_in_git(path) for given, path in found.items() if path}

    def _as_in_git(self, path: str) -> str:
        return path if path in self._changed else self._changed_by_form.get(_composed(path), path)

    def _exists(self, path: str) -> bool:
        if _composed(posixpath.normpath(path)) in self._changed_by_form:
            return True
        return any(os.path.isfile(self._project.root / each) for each in {path, _composed(path)})

    def _file(self, path: str, folders: list[str]) -> str | None:
        if Path(path).is_relative_to(self._project.root) and self._exists(os.path.relpath(path, self._project.root)):
            return os.path.relpath(path, self._project.root)
        parts = path.split("/")
        # Linted on another machine or in a container: the longest ending that is a file here says which.
        endings = ["/".join(parts[at:]) for at in range(1, len(parts))] if re.match(_ABSOLUTE, path) else [path]
        candidates = (posixpath.normpath(f"{folder}/{ending}") for ending in endings for folder in folders)
        return next(filter(self._exists, candidates), None) or self._only_file_ending_in(endings[0])

    def _only_file_ending_in(self, ending: str) -> str | None:
        """For a linter that was pointed at a folder which its report does not name."""
        ending = _composed(ending)
        named = self._by_name.get(posixpath.basename(ending), ())
        fitting = [path for path in named if _composed(path).endswith(f"/{ending}")]
        return fitting[0] if len(fitting) == 1 else None

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        repository = self._project.repository
        tracked = os.fsdecode(repository.run("ls-files", "-z")).split("\0") if repository else []
        by_name: dict[str, list[str]] = {}
        for path in {*tracked, *self._changed}:
            by_name.setdefault(_composed(posixpath.basename(path)), []).append(path)
        return by_name
