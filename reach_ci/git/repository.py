"""A git repository, read without checking out or running anything in it."""

import math
import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import TimedOut, ToolError

if TYPE_CHECKING:
    from reach_ci.core.process import Stream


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

    def within(self, deadline: Deadline) -> "Repository":
        return Repository(self.root, deadline, is_scratch=self.is_scratch)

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
        from reach_ci.git.launch import launch_git

        options = ["-c", "core.quotePath=true", "--literal-pathspecs", "--no-optional-locks"]
        launch = partial(launch_git, self.root, [*options, *arguments], env or {}, bool(stdin))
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
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")

    def merge_base(self, one: str, other: str) -> str | None:
        return self.ask("merge-base", one, other)

    def is_tracked(self, path: str) -> bool:
        return bool(self.run("ls-files", "--", path))

    def blobs(self, names: Sequence[str]) -> list[bytes | None]:
        """The content of each object id or `commit:path`; None where there is no such file."""
        contents: list[bytes | None] = []
        # The batch protocol is line-based, so a name with a line break cannot be asked for.
        request = b"".join(os.fsencode(name).replace(b"\n", b"?") + b"\n" for name in names)
        answer = self.run("cat-file", "--batch", stdin=request) if names else b""
        at = 0
        for _ in names:
            end = answer.index(b"\n", at)
            *_, kind, size = answer[at:end].split(b" ")
            at = end + 1
            contents.append(answer[at : at + int(size)] if kind == b"blob" and size.isdigit() else None)
            at += int(size) + 1 if size.isdigit() else 0
        return contents

    def sizes(self, object_ids: Sequence[str]) -> list[int | None]:
        request = "".join(f"{object_id}\n" for object_id in object_ids).encode()
        answer = self.run("cat-file", "--batch-check=%(objectsize)", stdin=request) if object_ids else b""
        return [int(line) if line.isdigit() else None for line in answer.splitlines()]
