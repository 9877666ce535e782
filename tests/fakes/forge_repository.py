"""The bare git repository behind a fake forge: its branch tips, diffs and merge commits."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

# Fixed at import, so that a test may change PATH, HOME or GIT_* for the client without changing the server.
GIT = shutil.which("git")
GIT_ENV = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    # No sample hooks to copy, and no second process after each fetch.
    "GIT_TEMPLATE_DIR": "",
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "maintenance.auto",
    "GIT_CONFIG_VALUE_0": "false",
    **{
        f"GIT_{role}_{key}": value
        for role in ("AUTHOR", "COMMITTER")
        for key, value in {"NAME": "Forge", "EMAIL": "forge@example.test", "DATE": "2026-01-01T00:00:00Z"}.items()
    },
}


def git(directory, *arguments):
    return subprocess.run([GIT, *arguments], cwd=directory, env=GIT_ENV, capture_output=True, check=True).stdout


@dataclass(frozen=True)
class Line:
    """A line of a patch. An added one has no `old` number and a removed one no `new`."""

    old: int | None
    new: int | None
    hunk: int
    position: int


@dataclass
class FileDiff:
    old_mode: str
    new_mode: str
    blob: str
    status: str
    old_path: str
    path: str
    patch: str
    old_lines: dict = field(default_factory=dict)
    new_lines: dict = field(default_factory=dict)
    lines: list = field(default_factory=list)
    hunk_growth: list = field(default_factory=list)

    def __post_init__(self):
        old = new = 0
        for position, text in enumerate(self.patch.split("\n")):
            if header := re.match(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))?", text):
                old, old_count, new, new_count = map(int, header.groups("1"))
                self.hunk_growth.append((old, new_count - old_count))
            elif text.startswith((" ", "+", "-")):
                was, stays = text[0] != "+", text[0] != "-"
                line = Line(old if was else None, new if stays else None, len(self.hunk_growth), position)
                self.lines.append(line)
                if was:
                    self.old_lines[old], old = line, old + 1
                if stays:
                    self.new_lines[new], new = line, new + 1

    @property
    def additions(self):
        return len(self.lines) - len(self.old_lines)

    @property
    def deletions(self):
        return len(self.lines) - len(self.new_lines)

    def follow(self, old):
        """The new number of an old line, or None if it was changed."""
        if old in self.old_lines:
            return self.old_lines[old].new
        return old + sum(growth for start, growth in self.hunk_growth if start < old)


@dataclass(frozen=True)
class Version:
    """One state of the proposed change: the merge base, the target's tip and the source's tip."""

    base: str
    start: str
    head: str


@dataclass(frozen=True)
class Commit:
    sha: str
    tree: str
    parents: str
    author: str
    email: str
    date: str
    message: str


class Repository:
    """Methods that take commit ids are cached, so a request that follows no push starts no process."""

    def __init__(self, path):
        self.path = Path(path).resolve()
        for name in ("version", "diff", "commits", "merge", "blob"):
            setattr(self, name, cache(getattr(self, name)))

    def text(self, *arguments):
        return git(self.path, *arguments).decode(errors="replace")

    def find(self, revision):
        try:
            return self.text("rev-parse", "--verify", "--end-of-options", revision + "^{commit}").strip()
        except (subprocess.CalledProcessError, ValueError):
            return None

    def tip(self, branch):
        ref = f"refs/heads/{branch}"
        for name, pattern in ((ref, r"^(\w+)$"), ("packed-refs", rf"^(\w+) {re.escape(ref)}$")):
            try:
                if found := re.search(pattern, (self.path / name).read_text(), re.MULTILINE):
                    return found[1]
            except OSError:
                continue
        return self.find(ref)

    def branches(self):
        listing = self.text("for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads")
        return dict(line.split() for line in listing.splitlines())

    def version(self, start, head):
        return Version(self.text("merge-base", start, head).strip(), start, head)

    def diff(self, old, new):
        """The changed files by their new path."""
        # Names come from the NUL-separated listing, because patch headers quote odd ones.
        fields = iter(self.text("diff-tree", "-r", "-M", "-z", old, new).split("\0")[:-1])
        patches = iter(re.split(r"(?m)^diff --git ", self.text("diff-tree", "-r", "-M", "-p", "-U3", old, new))[1:])
        files = {}
        for entry in fields:
            old_mode, new_mode, _, blob, status = entry[1:].split()
            old_path = next(fields)
            path = next(fields) if status[0] == "R" else old_path
            # Git prints a change of type as a deletion and then an addition.
            parts = [next(patches).partition("\n@@") for _ in range(2 if status == "T" else 1)]
            patch = "".join("@@" + hunks for _, found, hunks in parts if found)
            files[path] = FileDiff(old_mode, new_mode, blob, status[0], old_path, path, patch)
        return files

    def commits(self, old, new):
        """Newest first."""
        log = self.text("log", "-z", "--format=%H%n%T%n%P%n%an%n%ae%n%aI%n%B", f"{old}..{new}")
        return [Commit(*entry.split("\n", 6)) for entry in log.split("\0") if entry]

    def merge(self, start, head):
        """A commit that merges `head` into `start`, or None if they conflict."""
        try:
            tree = self.text("merge-tree", "--write-tree", start, head).strip()
        except subprocess.CalledProcessError as error:
            if error.returncode != 1:
                raise RuntimeError("The fake forges need git 2.38 or later to merge.") from error
            return None
        return self.text("commit-tree", tree, "-p", start, "-p", head, "-m", f"Merge {head} into {start}").strip()

    def blob(self, commit, path):
        try:
            return git(self.path, "cat-file", "blob", f"{commit}:{path}")
        except (subprocess.CalledProcessError, ValueError):
            return None
