"""The builtin `review.lint`: what other linters found on the changed lines."""

import os
import posixpath
import re
from bisect import bisect_left
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path

from reach_ci.calls.context import Context
from reach_ci.config.project import Project
from reach_ci.core.errors import ToolError
from reach_ci.core.markup import one_line
from reach_ci.core.text import clip
from reach_ci.git.contents import merged_in
from reach_ci.git.diff import LONGEST_PATH, FileDiff
from reach_ci.review.checks import Hit
from reach_ci.review.lint_formats import Complaint, parse_lint_report
from reach_ci.review.run_checks import to_findings
from reach_ci.review.step_outputs import Change, CheckResults

SIZE_LIMIT = 200 * 1024 * 1024
_ABSOLUTE = "/|[A-Za-z]:/"


def read_lint_reports(context: Context, *, change: Change, reports: list[str]) -> CheckResults | None:
    if not reports:
        return None
    complaints: list[Complaint] = []
    problems = []
    for name in reports:
        try:
            if Path(name).stat().st_size > SIZE_LIMIT:
                raise ValueError(f"it is larger than the limit of {SIZE_LIMIT // 2**20} MiB")
            found = parse_lint_report(Path(name).read_bytes())
            complaints += found
            if stray := _stray_path(found, change, context.project):
                cure = "run the linter from the repository's root, or have it write absolute paths"
                context.say("WARNING", f"No file that {name} names is here, such as {one_line(stray)}; {cure}")
        except (OSError, ValueError) as error:
            problems.append(f"cannot use {name}: {error}. Have the linter write SARIF, Checkstyle or Code Quality")
    files = [file for file in change.files if file.treatment != "skip"]
    hits = list(dict.fromkeys(_on_changed_lines(complaints, [file.diff for file in files], change, context)))
    findings = to_findings(hits, files, context)
    results = CheckResults(findings=findings, silenced=len(hits) - len(findings), complete=not problems)
    if problems:
        raise ToolError("; ".join(problems), partial=results)
    return results


def _stray_path(complaints: list[Complaint], change: Change, project: Project) -> str:
    """One of the report's paths if all are relative to some other folder, so that it would pass for clean."""
    given = dict.fromkeys(each.path for each in complaints if each.path)
    changed = {file.path for file in change.files}
    folders = {project.folder, project.root}

    def is_here(path: str) -> bool:
        path = path.replace("\\", "/")
        is_file = any(os.path.exists(folder / path) for folder in folders)
        return bool(is_file or re.match(_ABSOLUTE, path) or _changed_path(path, changed, project))

    return "" if any(map(is_here, given)) else clip(next(iter(given), ""), 200)


def _on_changed_lines(
    complaints: list[Complaint], files: list[FileDiff], change: Change, context: Context
) -> Iterator[Hit]:
    @cache
    def worded(message: str) -> tuple[str, str]:
        title, _, body = context.redactor.text(message).strip().partition("\n")
        return clip(title, 300), clip(body.strip(), 2000)

    by_path = {file.path: file for file in files}
    paths = {given: _changed_path(given, by_path, context.project) for given in {each.path for each in complaints}}
    linted = set(filter(None, paths.values()))
    added = {path: by_path[path].added_numbers() for path in linted}
    # Pipelines often check out a merge with the target branch, and the linter counted its lines.
    shifts = merged_in(change.head, context.project.repository) if linted else {}
    for complaint in complaints:
        if not (path := paths[complaint.path]):
            continue
        first, last = (shifts[path].old_number(n) if path in shifts else n for n in (complaint.first, complaint.last))
        index = bisect_left(added[path], first or 0)
        line = (
            added[path][index] if first and index < len(added[path]) and added[path][index] <= (last or first) else None
        )
        if line or (not complaint.first and by_path[path].status == "added"):
            yield Hit(f"lint/{complaint.rule}", complaint.severity, path, line, *worded(complaint.message))


def _changed_path(given: str, changed: Collection[str], project: Project) -> str | None:
    if len(given) > LONGEST_PATH:
        return None
    path = posixpath.normpath(given.replace("\\", "/"))
    root = project.root
    if not re.match(_ABSOLUTE, path):
        return next((each for each in (os.path.relpath(project.folder / path, root), path) if each in changed), None)
    if Path(path).is_relative_to(root):
        path = os.path.relpath(path, root)
        return path if path in changed else None
    # Linted in another folder or on another machine: the longest ending that is a file here says which.
    parts = path.split("/")
    endings = ("/".join(parts[index:]) for index in range(1, len(parts)))
    found = next((ending for ending in endings if ending in changed or os.path.isfile(root / ending)), None)
    return found if found in changed else None
