"""The code around a change, as the model may see it: through git, masked, less secret and ignored files."""

import os
import posixpath
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property

from reach_ci.agent.tools.tree import FILE_LIMIT, refuse_large, refuse_odd, refuse_withheld
from reach_ci.calls.context import Context
from reach_ci.core.decoding import decode
from reach_ci.core.errors import ToolError
from reach_ci.git.path_kinds import matcher
from reach_ci.git.search import LineMatch, Matches, has_files, search
from reach_ci.redaction.secret_files import is_secret_file
from reach_ci.review.moved_secrets import secret_paths
from reach_ci.review.outline import Outline
from reach_ci.review.step_outputs import Change
from reach_ci.review.versions import VersionReader


def _folder(path: str) -> ToolError:
    return ToolError(f"{path} is a folder; to look in it, search with it as the path")


class CodeBase:
    """Files are as they stand after the change. Each is read, masked and parsed once, when first needed."""

    def __init__(self, change: Change, context: Context) -> None:
        self._context = context
        self._repository = context.project.repository
        self._origin = change.origin
        self._commit = change.head if change.origin == "commits" else ""
        self._changed = {file.path: file.diff for file in change.files}
        self._renamed = {diff.old_path: diff for diff in self._changed.values() if diff.status == "renamed"}
        self._reader = VersionReader(change, context.project)
        self._is_ignored = matcher(context.settings.review.ignore)
        self._secret_paths = secret_paths(change)
        self._texts: dict[str, str | ToolError] = {}
        self._earlier: dict[str, str | None] = {}
        self._lines: dict[tuple[str, bool], list[str]] = {}
        self._outlines: dict[str, Outline] = {}

    @cached_property
    def can_be_searched(self) -> bool:
        """A diff file may belong to some other repository than the one that we stand in."""
        if self._origin == "diff":
            self.load(self._changed)
        return self._repository is not None and not (self._origin == "diff" and self._reader.unavailable)

    def is_withheld(self, path: str) -> bool:
        return self._is_secret(path) or self._is_ignored(path)

    def _is_secret(self, path: str) -> bool:
        return path in self._secret_paths or is_secret_file(path)

    def load(self, paths: Iterable[str]) -> None:
        """Reading many files at once takes no more of git's processes than reading one."""
        wanted = [path for path in dict.fromkeys(paths) if path not in self._texts and not self.is_withheld(path)]
        texts: dict[str, str | ToolError] = {path: self._missing(path) for path in wanted}
        edited = {path: diff for path in wanted if (diff := self._changed.get(path)) and diff.hunks}
        for diff, before, after in self._reader.read(list(edited.values())):
            texts[diff.path], self._earlier[diff.path] = after, before
        others = [path for path in wanted if path not in edited and path not in self._renamed]
        if others and self._repository:
            texts |= self._from_commit(others) if self._commit else self._from_disk(others)
        self._texts |= texts

    def _missing(self, path: str) -> ToolError:
        if diff := self._renamed.get(path):
            return ToolError(f"{path} was renamed to {diff.path}; read that, or pass before=true")
        if (diff := self._changed.get(path)) and diff.status == "deleted":
            return ToolError(f"this change deletes {path}; to read it, pass before=true")
        return ToolError(f"there is no file {path}")

    def _from_commit(self, paths: list[str]) -> dict[str, str | ToolError]:
        assert self._repository
        names = {path: f"{self._commit}:{path}" for path in paths if path.isprintable()}
        sizes = dict(zip(names, self._repository.sizes(list(names.values())), strict=True))
        small = [path for path, size in sizes.items() if size is not None and size <= FILE_LIMIT]
        blobs = dict(zip(small, self._repository.blobs([names[path] for path in small]), strict=True))
        texts: dict[str, str | ToolError] = {}
        for path, size in sizes.items():
            try:
                refuse_large(path, size or 0)
                if size is not None:
                    blob = blobs[path]
                    texts[path] = _folder(path) if blob is None else decode(blob)
            except ToolError as error:
                texts[path] = error
        return texts

    def _from_disk(self, paths: list[str]) -> dict[str, str | ToolError]:
        from reach_ci.agent.tools.disk_tree import DiskTree

        assert self._repository
        listed = self._repository.run("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *paths)
        tree = DiskTree(self._repository.root, [], self._context)
        texts: dict[str, str | ToolError] = {}
        names = set(os.fsdecode(listed).split("\0"))
        for path in set(paths) - names:
            if any(name.startswith(f"{path}/") for name in names):
                texts[path] = _folder(path)
        for path in names.intersection(paths):
            try:
                # As in a commit, a link is only its text: it could lead to a file that git ignores.
                file = tree.root / path
                texts[path] = os.readlink(file) if file.is_symlink() else decode(tree.content(path))
            except ToolError as error:
                texts[path] = error
        return texts

    def name(self, path: str) -> str:
        """The model's spelling of a path as git's. Raises ToolError for one that may not be seen."""
        refuse_odd(path)
        name = posixpath.normpath(path.strip().lstrip("/"))
        if name.partition("/")[0] in (".", ".."):
            raise ToolError(f"{path} is no file of the repository")
        refuse_withheld(path, self._is_secret(name), self._is_ignored(name))
        return name

    def text(self, path: str) -> str:
        """Not masked, and so for parsers alone."""
        self.load([name := self.name(path)])
        if isinstance(text := self._texts[name], ToolError):
            raise ToolError(str(text))
        return text.replace("\r\n", "\n")

    def _text_before(self, path: str) -> str:
        diff = self._changed.get(path) or self._renamed.get(path)
        if diff is None:
            return self.text(path)
        self.name(diff.old_path)
        if diff.status == "deleted":
            return diff.text()
        after = self.text(diff.path)
        if (before := self._earlier.get(diff.path, after)) is None:
            raise ToolError(f"{path} is new in this change")
        return before

    def lines(self, path: str, *, before: bool = False) -> list[str]:
        from reach_ci.agent.tools.files import masked_lines

        if (key := (self.name(path), before)) not in self._lines:
            text = self._text_before(key[0]) if before else self.text(path)
            if (lines := masked_lines(key[0], text.encode(errors="replace"), self._context.redactor)) is None:
                raise ToolError(f"{path} is not text")
            self._lines[key] = lines
        return self._lines[key]

    def lines_if_any(self, path: str) -> list[str]:
        with suppress(ToolError):
            return self.lines(path)
        return []

    def outline(self, path: str) -> Outline:
        """An empty one for a file that cannot be read."""
        if path not in self._outlines:
            self._context.deadline.check()
            try:
                self._outlines[path] = Outline(path, self.text(path))
            except ToolError:
                self._outlines[path] = Outline("", "")
        return self._outlines[path]

    def search(self, pattern: str, globs: Sequence[str] = ()) -> Matches:
        """The matches are not masked. `masked` gives what may be shown of one."""
        assert self._repository
        found = search(self._repository, self._commit, pattern, globs)
        withheld = set(filter(self.is_withheld, {line.path for line in found.lines}))
        return found._replace(lines=[line for line in found.lines if line.path not in withheld])

    def has_files(self, globs: Sequence[str]) -> bool:
        assert self._repository
        return has_files(self._repository, self._commit, globs)

    def masked(self, match: LineMatch) -> LineMatch | None:
        lines, number = self.lines_if_any(match.path), match.number
        if self._origin == "diff" and match.path in self._changed:  # On disk, it may not have been applied yet.
            equal = (at for at, line in enumerate(lines, 1) if line == match.text.removesuffix("\r"))
            number = min(equal, key=lambda at: abs(at - match.number), default=0)
        return LineMatch(match.path, number, lines[number - 1]) if 0 < number <= len(lines) else None
