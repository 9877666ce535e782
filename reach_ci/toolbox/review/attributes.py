"""The files that the team's .gitattributes mark as generated or vendored."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from reach_ci.config.project import Project

_MARKS = {"linguist-generated": "generated", "gitlab-generated": "generated", "linguist-vendored": "vendored"}


def marked_files(paths: Sequence[str], project: Project) -> dict[str, str]:
    """By path, the mark; an empty one where the team says that a file is not generated after all."""
    repository = project.repository
    if repository is None:
        return {}
    inside = [path for path in paths if path and not {"..", ""} & set(path.split("/")) and "\0" not in path]
    folders = sorted({folder for path in inside for folder in PurePosixPath(path).parents})
    files = project.read([repository.root / folder / ".gitattributes" for folder in folders])
    if not any(mark.encode() in (file.data or b"") for file in files for mark in _MARKS):
        return {}
    # git reads attributes from a work tree, so it is given one that holds only the versions that count.
    with tempfile.TemporaryDirectory() as scratch:
        for folder, file in zip(folders, files, strict=True):
            if file.data:
                (Path(scratch) / folder).mkdir(parents=True, exist_ok=True)
                (Path(scratch) / folder / ".gitattributes").write_bytes(file.data)
        env = {"GIT_DIR": str(repository.root / ".git"), "GIT_WORK_TREE": scratch, "GIT_INDEX_FILE": f"{scratch}/.none"}
        names = b"".join(os.fsencode(path) + b"\0" for path in inside)
        answer = repository.run("-C", scratch, "check-attr", "-z", "--stdin", *_MARKS, stdin=names, env=env)
    fields = os.fsdecode(answer).split("\0")
    marks: dict[str, str] = {}
    for path, attribute, value in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
        if value != "unspecified":
            marks[path] = marks.get(path) or (_MARKS[attribute] if value in ("set", "true") else "")
    return marks
