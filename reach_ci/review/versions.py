"""Whole files before and after the change, for the checks that need more than its hunks."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from reach_ci.config.project import Project
from reach_ci.git.contents import new_contents
from reach_ci.git.diff import FileDiff
from reach_ci.git.file_types import source_of
from reach_ci.review.step_outputs import Change

# How files start that transcrypt, Ansible Vault, age or GnuPG have encrypted as a whole.
_ENCRYPTED = ("U2FsdGVkX1", "$ANSIBLE_VAULT;", "-----BEGIN AGE ENCRYPTED FILE-----", "-----BEGIN PGP MESSAGE-----")


class Versions(NamedTuple):
    """`before` is None for a new file."""

    diff: FileDiff
    before: str | None
    after: str


class VersionReader:
    def __init__(self, change: Change, project: Project) -> None:
        self._origin = change.origin
        self._project = project
        self._known: dict[str, Versions | None] = {}
        self.unavailable: set[str] = set()

    def read(self, files: Sequence[FileDiff]) -> list[Versions]:
        """Each file is fetched once, however many checks ask for it."""
        files = [file for file in files if file.kind == "text" and file.hunks and file.status != "deleted"]
        if unread := [file for file in files if file.path not in self._known]:
            self._known |= dict.fromkeys(file.path for file in unread)
            self._known |= {each.diff.path: each for each in self._fetch(unread)}
        found = (self._known[file.path] for file in files)
        return [each for each in found if each and not each.after.startswith(_ENCRYPTED)]

    def _fetch(self, files: Sequence[FileDiff]) -> list[Versions]:
        repository, root = self._project.repository, self._project.root
        versions = [Versions(file, None, file.text() + "\n") for file in files if file.status == "added"]
        missing = [file for file in files if file.status != "added"]
        folders: dict[str, list[Path | None]] = {"commits": [None], "work tree": [root], "diff": [root, None]}
        for folder in folders[self._origin]:
            found = list(map(self._versions, missing, new_contents(missing, repository, folder)))
            versions += filter(None, found)
            missing = [file for file, pair in zip(missing, found, strict=True) if pair is None]
        self.unavailable |= {file.path for file in missing}
        return versions

    def _versions(self, file: FileDiff, content: bytes | None) -> Versions | None:
        if content is None:
            return None
        text = source_of(content).replace("\r\n", "\n")
        if (before := file.applied(text, backwards=True)) is not None:
            return Versions(file, before, text)
        # A diff file may not have been applied to this checkout yet.
        after = file.applied(text) if self._origin == "diff" else None
        return None if after is None else Versions(file, text, after)
