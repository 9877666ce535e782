"""A git repository, read without checking out or running anything in it."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from reach_ci.core.errors import ToolError, UsageError

if TYPE_CHECKING:
    from git import Git


class GitError(ToolError):
    pass


class GitOutput(NamedTuple):
    status: int
    output: bytes
    complaint: str


def find_repository(folder: Path) -> "Repository | None":
    """Looks for `.git` itself, so that runs outside a repository need neither git nor GitPython."""
    return next((Repository(root) for root in (folder, *folder.parents) if (root / ".git").exists()), None)


class Repository:
    def __init__(self, root: Path, *, is_scratch: bool = False) -> None:
        self.root = root
        self.is_scratch = is_scratch

    @cached_property
    def _git(self) -> "Git":
        try:
            from git import Git
        except ImportError:
            raise UsageError("git was not found on PATH; install git") from None
        return Git(self.root)

    def attempt(
        self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, timeout: float | None = None
    ) -> GitOutput:
        import tempfile

        command = ["git", "-c", "core.quotePath=true", "--literal-pathspecs", "--no-optional-locks", *arguments]
        with tempfile.TemporaryFile() if stdin else open(os.devnull, "rb") as source:
            if stdin:
                source.write(stdin)
                source.seek(0)
            status, output, complaint = self._git.execute(
                command,
                istream=source,
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
                kill_after_timeout=timeout,
                env=env,
            )
        return GitOutput(status, output, complaint.strip())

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
