"""The files that the team's .gitattributes mark as generated or vendored."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from reach_ci.config.project import Project
from reach_ci.core.decoding import decode
from reach_ci.git.diff import LONGEST_PATH

_MARKS = {"linguist-generated": "generated", "gitlab-generated": "generated", "linguist-vendored": "vendored"}


def _could_exist(path: str) -> bool:
    """A diff file may name anything."""
    parts = os.fsencode(path).split(b"/")
    is_too_long = max(map(len, parts)) > 255 or len(os.fsencode(path)) > LONGEST_PATH // 2
    return not (is_too_long or "\0" in path or {b"..", b""} & set(parts))


def marked_files(paths: Sequence[str], project: Project) -> dict[str, str]:
    """By path, the mark; an empty one where the team says that a file is not generated after all."""
    repository = project.repository
    if repository is None:
        return {}
    inside = list(filter(_could_exist, paths))
    folders = sorted({folder for path in inside for folder in PurePosixPath(path).parents})
    files = project.read([repository.root / folder / ".gitattributes" for folder in folders])
    texts = [decode(file.data or b"") for file in files]
    if not any(mark in text for text in texts for mark in _MARKS):
        return {}
    # git reads attributes from a work tree, so it is given one that holds only the versions that count.
    with tempfile.TemporaryDirectory() as scratch:
        for folder, text in zip(folders, texts, strict=True):
            if text:
                (Path(scratch) / folder).mkdir(parents=True, exist_ok=True)
                (Path(scratch) / folder / ".gitattributes").write_bytes(text.encode())
        env = {"GIT_DIR": str(repository.root / ".git"), "GIT_WORK_TREE": scratch, "GIT_INDEX_FILE": f"{scratch}/.none"}
        names = b"".join(os.fsencode(path) + b"\0" for path in inside)
        answer = repository.run("-C", scratch, "check-attr", "-z", "--stdin", *_MARKS, stdin=names, env=env)
    fields = os.fsdecode(answer).split("\0")
    marks: dict[str, str] = {}
    for path, attribute, value in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
        if value != "unspecified":
            marks[path] = marks.get(path) or (_MARKS[attribute] if value in ("set", "true") else "")
    return marks
