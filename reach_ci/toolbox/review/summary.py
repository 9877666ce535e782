"""The builtin `review.summary`: the verdict, and an account of every changed file.

Its Markdown needs no escapes, since outside text stands only in code spans, so it also reads well as plain text.
"""

from collections import Counter, defaultdict
from typing import Any, Literal

from msgspec import Struct

from reach_ci.core.markup import code_span
from reach_ci.core.records import SEVERITIES, Finding
from reach_ci.core.text import count
from reach_ci.toolbox.review.placement import says_the_same
from reach_ci.toolbox.review.records import Change, ChangedFile, CheckResults, ModelResults
from reach_ci.tools.context import Context

FileStatus = Literal["reviewed", "checked", "skipped", "failed"]

_HEADINGS: dict[FileStatus, str] = {
    "failed": "NOT reviewed",
    "reviewed": "Reviewed by the checks and the model",
    "checked": "Checks only",
    "skipped": "Skipped",
}
_NO_MODEL = "no model took part"


class FileAccount(Struct, frozen=True):
    path: str
    added: int
    removed: int
    status: FileStatus
    reason: str


def summarise(context: Context, *, change: Change, checks: CheckResults, model: ModelResults) -> dict[str, Any]:
    files = [_account(file, checks, model) for file in change.files]
    findings = checks.findings + [each for each in model.findings if not _repeats_a_check(each, checks.findings)]
    failed = [file for file in files if file.status == "failed"]
    return {
        "title": _title(files, findings, checks, model),
        "body": "\n\n".join([_overview(change, files, model), *_file_lists(failed)]),
        "footer": "\n\n".join(
            [*_file_lists([file for file in files if file.status != "failed"]), *_notes(context, checks, model)]
        ),
        "findings": findings,
        "data": {"files": files, "dropped": model.dropped, "silenced": checks.silenced},
    }


def _account(file: ChangedFile, checks: CheckResults, model: ModelResults) -> FileAccount:
    status: FileStatus
    if file.path in model.failures:
        status, reason = "failed", model.failures[file.path]
    elif file.treatment == "source":
        status, reason = ("checked", _NO_MODEL) if model.absent else ("reviewed", "")
    else:
        status, reason = "skipped" if file.treatment == "skip" else "checked", file.reason
    reason = "; ".join(filter(None, (reason, checks.notes.get(file.path))))
    return FileAccount(file.path, file.diff.added, file.diff.removed, status, reason)


def _repeats_a_check(finding: Finding, checked: list[Finding]) -> bool:
    here = (other for other in checked if (other.path, other.line) == (finding.path, finding.line))
    return any(other.rule.startswith("secret") or says_the_same(other, finding) for other in here)


def _title(files: list[FileAccount], findings: list[Finding], checks: CheckResults, model: ModelResults) -> str:
    numbers = Counter(finding.severity for finding in findings)
    tally = ", ".join(f"{numbers[severity]} {severity}" for severity in reversed(SEVERITIES) if numbers[severity])
    failed = sum(file.status == "failed" for file in files)
    if failed or not checks.complete:
        gap = f"{failed} of {count(len(files), 'file')} not reviewed" if failed else "not all checks ran"
        return f"Review incomplete: {gap}" + (f"; {tally} so far" if tally else "")
    if not files:
        return "Review: nothing changed"
    return f"Review{' (checks only)' if model.absent else ''}: {tally or 'no findings'}"


def _overview(change: Change, files: list[FileAccount], model: ModelResults) -> str:
    lines = f"+{sum(file.added for file in files):,} -{sum(file.removed for file in files):,}"
    overview = f"{count(len(files), 'file')} changed ({lines}) in {code_span(change.label)}."
    return f"{overview} No model took part: {model.absent}." if model.absent else overview


def _file_lists(files: list[FileAccount]) -> list[str]:
    groups: defaultdict[tuple[FileStatus, str], list[FileAccount]] = defaultdict(list)
    for file in sorted(files, key=lambda file: list(_HEADINGS).index(file.status)):
        groups[file.status, file.reason].append(file)
    lists = []
    for (status, reason), group in groups.items():
        why = f", because {code_span(reason)}" if status == "failed" else f" ({reason})" if reason else ""
        rows = [f"- {code_span(file.path)} +{file.added} -{file.removed}" for file in group]
        lists.append("\n".join([f"{_HEADINGS[status]}{why}:", *rows]))
    return lists


def _notes(context: Context, checks: CheckResults, model: ModelResults) -> list[str]:
    notes = []
    if checks.silenced:
        notes.append(f"{count(checks.silenced, 'finding')} silenced by a marker or a setting.")
    if model.dropped:
        notes.append(f"{count(model.dropped, 'model finding')} dropped, for quoting code that is not in the change.")
    if (usage := context.models.usage).calls:
        names = " and ".join(map(code_span, sorted(context.models.answered))) or "Model"
        tokens = f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
        notes.append(f"{names}: {count(usage.calls, 'call')}, {tokens}.")
    return [" ".join(notes)] if notes else []
