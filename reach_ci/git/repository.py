"""A git repository, read without checking out or running anything in it."""

import math
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import TimedOut, ToolError
from reach_ci.git.object_readers import GitObject, ObjectReaders, ReaderEnded, batch_request

if TYPE_CHECKING:
    from reach_ci.core.process import Launch, Stream


class GitError(ToolError):
    pass


class GitOutput(NamedTuple):
    status: int
    output: bytes
    complaint: str


def find_repository(folder: Path) -> "Repository | None":
    """Looks for `.git` itself, so that runs outside a repository need neither git nor GitPython."""
    return next((Repository(root) for root in (folder, *folder.parents) if (root / ".git").exists()), None)


def _up_to(enough: float, stream: "Stream") -> "Stream":
    from reach_ci.core.process import Finished

    with closing(stream):
        for piece in stream:
            yield piece
            if isinstance(piece, bytes) and (enough := enough - len(piece)) < 0:
                yield Finished(0, b"", b"")


class Repository:
    def __init__(self, root: Path, deadline: Deadline | None = None, *, is_scratch: bool = False) -> None:
        self.root = root
        self.is_scratch = is_scratch
        self._deadline = deadline or Deadline()
        self._readers = ObjectReaders()

    def within(self, deadline: Deadline) -> "Repository":
        same = Repository(self.root, deadline, is_scratch=self.is_scratch)
        same._readers = self._readers
        return same

    def _launch(self, arguments: Sequence[str], env: Mapping[str, str], has_input: bool) -> "Launch":
        from reach_ci.git.launch import launch_git

        options = ["-c", "core.quotePath=true", "--literal-pathspecs", "--no-optional-locks"]
        return partial(launch_git, self.root, [*options, *arguments], env, has_input)

    def attempt(
        self,
        *arguments: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        timeout: float = math.inf,
        enough: float = math.inf,
    ) -> GitOutput:
        """To pass `timeout` is a failure of this command. To pass the deadline is an error.

        Once it has printed more than `enough` bytes, it is ended and counts as done.
        """
        from reach_ci.core.process import gather, supervise

        launch = self._launch(arguments, env or {}, bool(stdin))
        try:
            finished = gather(_up_to(enough, supervise(launch, self._deadline.within(timeout), stdin)))
        except TimedOut as error:
            self._deadline.check()
            return GitOutput(-1, b"", str(error))
        return GitOutput(finished.code, finished.output, finished.error_tail.decode(errors="replace").strip())

    def run(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        outcome = self.attempt(*arguments, stdin=stdin, env=env)
        if outcome.status:
            raise GitError(f"git failed: {outcome.complaint}")
        return outcome.output

    def ask(self, *arguments: str) -> str | None:
        """The answer of a command that exits with 1 to say "there is none"."""
        outcome = self.attempt(*arguments)
        if outcome.status not in (0, 1):
            raise GitError(f"git failed: {outcome.complaint}")
        return None if outcome.status else outcome.output.decode(errors="replace").strip()

    def git_path(self, name: str) -> Path:
        """One of git's own files. Only a linked work tree or a submodule needs git to say where."""
        if (self.root / ".git").is_dir():
            return self.root / ".git" / name
        return self.root / os.fsdecode(self.run("rev-parse", "--git-path", name).rstrip(b"\n"))

    def commit(self, revision: str) -> str | None:
        return self.commits([revision])[0]

    def commits(self, revisions: Sequence[str]) -> list[str | None]:
        """Not through a reader that is kept, which would still see a history as shallow after a fetch."""
        request = batch_request(f"{revision}^{{commit}}" for revision in revisions)
        answers = self.run("cat-file", "--batch-check=%(objectname)", stdin=request).split(b"\n")[:-1]
        return [answer.decode() if answer.isalnum() else None for answer in answers]

    def merge_base(self, one: str, other: str) -> str | None:
        return self.ask("merge-base", one, other)

    def is_tracked(self, path: str) -> bool:
        return bool(self.run("ls-files", "--", path))

    def blobs(self, names: Sequence[str]) -> list[bytes | None]:
        """The content of each object id or `commit:path`; None where there is no such file."""
        return [content if kind == "blob" else None for kind, content in self.objects(names)]

    def objects(self, names: Sequence[str]) -> list[GitObject]:
        if not names:
            return []
        try:
            return self._readers.read(names, self._launch(["cat-file", "--batch"], {}, True), self._deadline)
        except ReaderEnded as error:
            raise GitError(f"git failed: {error}") from None

    def keep_reading_until(self, cleanup: ExitStack) -> None:
        """Until then, `objects` does not start git anew each time, here or `within` any deadline."""
        self._readers.keep_until(cleanup)

    def sizes(self, object_ids: Sequence[str]) -> list[int | None]:
        request = "".join(f"{object_id}\n" for object_id in object_ids).encode()
        answer = self.run("cat-file", "--batch-check=%(objectsize)", stdin=request) if object_ids else b""
        return [int(line) if line.isdigit() else None for line in answer.splitlines()]
