"""The builtin `review.summary`: the verdict, and an account of every changed file.

Apart from the walkthrough, outside text stands only in code spans, so it also reads well as plain text.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct, structs

from reach_ci.calls.context import Context
from reach_ci.core.markup import code_span
from reach_ci.core.records import SEVERITIES, Finding, ForMergeRequest, Usage
from reach_ci.core.text import count
from reach_ci.formats.layout import paragraphs
from reach_ci.merge_requests.recall import Recall
from reach_ci.review.continuity import FindingSources, carry_on
from reach_ci.review.step_outputs import Change, ChangedFile, CheckResults, ModelResults
from reach_ci.review.verify import UNVERIFIED
from reach_ci.review.walkthrough import walkthrough_text

FileStatus = Literal["reviewed", "unchanged", "checked", "skipped", "failed"]

_HEADINGS: dict[FileStatus, str] = {
    "failed": "NOT reviewed",
    "reviewed": "Reviewed by the checks and the model",
    "unchanged": "Reviewed before, and unchanged since",
    "checked": "Checks only",
    "skipped": "Skipped",
}
_COUNTED = {
    "silenced": ("finding", "silenced by a marker or a setting"),
    "dropped": ("model finding", "dropped, for saying nothing"),
    "refuted": ("model finding", "dropped, refuted by the second pass"),
    "unverified": ("model finding", "kept that the second pass could not check"),
    "dismissed": ("finding", "resolved by a reviewer, or withdrawn after a reply"),
    "own": ("finding", "resolved by the author, which counts until a reviewer resolves it"),
    "open": ("earlier thread", "left open, on code that is still there"),
}
_MOST_FAULTS = 10
_NO_MODEL = "no model took part"


class FileAccount(Struct, frozen=True):
    path: str
    added: int
    removed: int
    status: FileStatus
    reason: str


def summarise(
    context: Context,
    *,
    change: Change,
    checks: CheckResults,
    model: ModelResults,
    lint: CheckResults | None = None,
    recall: Recall | None = None,
) -> dict[str, Any]:
    recall = recall or Recall()
    files = [_account(file, checks, model) for file in change.files]
    sources = FindingSources(checks, lint, model)
    found, for_mr = carry_on(change, sources, recall) if recall.posts else (sources.findings, ForMergeRequest())
    dismissed = {*recall.dismissed, *(answer.withdraws for answer in model.answers if answer.withdraws)}
    findings = [finding for finding in found if finding.fingerprint not in dismissed]
    counts = {
        "silenced": checks.silenced + (lint.silenced if lint else 0),
        "dropped": model.dropped,
        "refuted": model.refuted,
        "unverified": sum(finding.body.startswith(UNVERIFIED) for finding in findings),
        "dismissed": len(found) - len(findings),
    }
    of_threads = {
        "own": sum(finding.fingerprint in recall.resolved for finding in findings),
        "open": len(set(for_mr.keep_open) - set(recall.resolved) - dismissed),
    }
    failed = [file for file in files if file.status == "failed"]
    others = [file for file in files if file.status != "failed"]
    walkthrough = walkthrough_text(model.memory.walkthrough if model.memory else [])
    opening = [walkthrough, _overview(change, files, model), _faults(context.settings.faults)]
    return {
        "title": _title(files, findings, model, complete=checks.complete and (not lint or lint.complete)),
        "body": paragraphs(*opening, *_file_lists(failed)),
        "footer": "\n\n".join([*_file_lists(others), _notes(context, counts | of_threads, model)]),
        "findings": findings,
        "data": {"files": files, **counts},
        "mr": structs.replace(for_mr, walkthrough=walkthrough),
    }


def _account(file: ChangedFile, checks: CheckResults, model: ModelResults) -> FileAccount:
    status: FileStatus
    if file.path in model.failures:
        status, reason = "failed", model.failures[file.path]
    elif file.treatment == "source":
        status = "checked" if model.absent else "unchanged" if file.path in model.unchanged else "reviewed"
        reason = _NO_MODEL if model.absent else ""
    else:
        status, reason = "skipped" if file.treatment == "skip" else "checked", file.reason
    reason = "; ".join(filter(None, (reason, checks.notes.get(file.path))))
    return FileAccount(file.path, file.diff.added, file.diff.removed, status, reason)


def _title(files: list[FileAccount], findings: list[Finding], model: ModelResults, *, complete: bool) -> str:
    numbers = Counter(finding.severity for finding in findings)
    tally = ", ".join(f"{numbers[severity]} {severity}" for severity in reversed(SEVERITIES) if numbers[severity])
    failed = sum(file.status == "failed" for file in files)
    if failed or not complete:
        gap = f"{failed} of {count(len(files), 'file')} not reviewed" if failed else "not all checks ran"
        return f"Review incomplete: {gap}" + (f"; {tally} so far" if tally else "")
    if not files:
        return "Review: nothing changed"
    return f"Review{' (checks only)' if model.absent else ''}: {tally or 'no findings'}"


def _overview(change: Change, files: list[FileAccount], model: ModelResults) -> str:
    lines = f"+{sum(file.added for file in files):,} -{sum(file.removed for file in files):,}"
    overview = f"{count(len(files), 'file')} changed ({lines}) in {code_span(change.label)}."
    return f"{overview} No model took part: {model.absent}." if model.absent else overview


def _faults(faults: Sequence[str]) -> str:
    heading = "The target branch's settings have faults, so the defaults stand in for these. A change can mend them:"
    return "\n".join([heading, *(f"- {code_span(fault)}" for fault in faults[:_MOST_FAULTS])]) if faults else ""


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


def _notes(context: Context, counts: dict[str, int], model: ModelResults) -> str:
    notes = [f"{count(counts[key], noun)} {what}." for key, (noun, what) in _COUNTED.items() if counts[key]]
    usage = context.models.usage
    total = model.memory.usage if model.memory else usage
    if total.calls:
        names = " and ".join(map(code_span, sorted(context.models.answered))) or "Model"
        notes.append(
            f"{names}: {_spent(usage)}" + (f"; with earlier runs, {_spent(total)}." if total != usage else ".")
        )
    return " ".join(notes)


def _spent(usage: Usage) -> str:
    cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
    tokens = f", {usage.input_tokens:,} tokens in{cached}, {usage.output_tokens:,} out" if usage.calls else ""
    return count(usage.calls, "call") + tokens
