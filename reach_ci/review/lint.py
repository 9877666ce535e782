"""The builtin `review.lint`: what other linters found on the changed lines."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from reach_ci.calls.context import Context
from reach_ci.core.errors import ToolError
from reach_ci.core.markup import one_line
from reach_ci.core.text import clip
from reach_ci.git.contents import merged_in
from reach_ci.git.diff import FileDiff
from reach_ci.review.checks import Hit
from reach_ci.review.checks.changed_lines import first_within, new_numbers
from reach_ci.review.run_checks import to_findings
from reach_ci.review.step_outputs import Change, CheckResults

if TYPE_CHECKING:
    from reach_ci.review.lint_formats import Complaint, LintReport

SIZE_LIMIT = 200 * 1024 * 1024
_FORMATS = (
    "Have the linter write SARIF, Checkstyle, Code Quality or lines of file:line: message. Give ESLint --format json,"
    " ruff and pylint --output-format json, ShellCheck --format gcc, tsc --pretty false, and mypy no --output"
)


def read_lint_reports(context: Context, *, change: Change, reports: list[str]) -> CheckResults | None:
    if not reports:
        return None
    from reach_ci.review.lint_paths import ReportPaths

    complaints: list[Complaint] = []
    problems = []
    report_paths = ReportPaths(context.project, {file.path for file in change.files})
    for name in reports:
        try:
            found, gaps, failures = _read(Path(name))
        except (OSError, ValueError) as error:
            problems.append(f"cannot use {name}: {error}. {_FORMATS}")
            continue
        if gaps:
            problems.append(f"cannot use all of {name}: {', and '.join(dict.fromkeys(gaps))}. {_FORMATS}")
        if failures:
            said = ", and ".join(dict.fromkeys(failures))
            problems.append(f"the linter says in {name} that {said}. Mend that, and run the linter again")
        paths = report_paths.resolve({each.path for each in found}, Path(name))
        complaints += (each._replace(path=paths[each.path]) for each in found if each.path in paths)
        if not (paths or failures) and (stray := next((each.path for each in found if each.path), "")):
            cure = "write the report into the folder where the linter runs"
            context.say("WARNING", f"No file that {name} names is here, such as {one_line(clip(stray, 200))}; {cure}")
    files = [file for file in change.files if file.treatment != "skip"]
    hits = list(dict.fromkeys(_on_changed_lines(complaints, [file.diff for file in files], change, context)))
    findings = to_findings(hits, files, context)
    results = CheckResults(findings=findings, silenced=len(hits) - len(findings), complete=not problems)
    if problems:
        raise ToolError("; ".join(problems), partial=results)
    return results


def _read(report: Path) -> "LintReport":
    from reach_ci.review.lint_formats import parse_lint_report

    if report.stat().st_size > SIZE_LIMIT:
        raise ValueError(f"it is larger than the limit of {SIZE_LIMIT // 2**20} MiB")
    return parse_lint_report(report.read_bytes(), may_be_empty=report.suffix.lower() in (".txt", ".log", ".out"))


def _on_changed_lines(
    complaints: "list[Complaint]", files: list[FileDiff], change: Change, context: Context
) -> Iterator[Hit]:
    @cache
    def worded(message: str) -> tuple[str, str]:
        title, _, body = context.redactor.text(message).strip().partition("\n")
        return clip(title, 300), clip(body.strip(), 2000)

    by_path = {file.path: file for file in files}
    linted = by_path.keys() & {each.path for each in complaints}
    # Indentation is a linter's business, so only a line that gets another line end counts as old.
    added = {path: new_numbers(by_path[path], str) for path in linted}
    # Pipelines often check out a merge with the target branch, and the linter counted its lines.
    shifts = merged_in(change.head, context.project.repository) if linted else {}
    for complaint in complaints:
        if (path := complaint.path) not in linted:
            continue
        first, last = (shifts[path].old_number(n) if path in shifts else n for n in (complaint.first, complaint.last))
        line = first_within(added[path], first, last or first) if first else None
        if line or (not complaint.first and by_path[path].status == "added"):
            yield Hit(f"lint/{complaint.rule}", complaint.severity, path, line, *worded(complaint.message))
