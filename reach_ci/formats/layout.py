"""A report as Markdown: its body, its findings by severity, its footer."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any
from urllib.parse import quote

import msgspec

from reach_ci.core.markup import code_block, code_span, escape_prose
from reach_ci.core.model_markdown import finding_text
from reach_ci.core.records import Finding, Report, RunResult, Severity, rank


def paragraphs(*parts: str) -> str:
    return "\n\n".join(part.strip("\n") for part in parts if part.strip())


def by_severity(findings: Iterable[Finding]) -> list[tuple[Severity, list[Finding]]]:
    """Worst first."""
    ordered = sorted(findings, key=lambda finding: -rank(finding.severity))
    return [(severity, list(group)) for severity, group in groupby(ordered, lambda finding: finding.severity)]


def needs_place(finding: Finding) -> bool:
    return bool(finding.path) and not finding.title.startswith(f"{finding.place} ")


def headline(finding: Finding) -> str:
    return f"**{escape_prose(' '.join(finding.title.split()))}**"


def _finding(finding: Finding, elsewhere: str | None) -> str:
    place = f"{code_span(finding.place)} " if needs_place(finding) else ""
    first_line = f"{place}{headline(finding)} ({code_span(finding.rule)})"
    if elsewhere is not None:
        return f"- {first_line}" + (f" [Thread]({quote(elsewhere, safe=':/#%[]')})" if elsewhere else "")
    suggestion = "" if finding.suggestion is None else f"Suggested replacement:\n\n{code_block(finding.suggestion)}"
    rest = paragraphs(
        code_block(finding.quote) if finding.quote else "", finding_text(finding.rule, finding.body), suggestion
    )
    return paragraphs(f"- {first_line}", "\n".join(f"  {line}" if line else "" for line in rest.split("\n")))


def findings_markdown(findings: Sequence[Finding], brief: Mapping[str, str] | None = None) -> list[str]:
    """Blocks that can each be left out. `brief` has the fingerprints that get one line, each with a link or none."""
    blocks = []
    for severity, group in by_severity(findings):
        blocks.append(f"### {severity.capitalize()} ({len(group)})")
        blocks += [_finding(finding, (brief or {}).get(finding.fingerprint)) for finding in group]
    return blocks


def report_markdown(report: Report) -> str:
    return paragraphs(report.body, *findings_markdown(report.findings), report.footer)


def report_data(report: Report) -> dict[str, Any]:
    """A report as JSON output and a calling recipe see it."""
    return {
        "title": report.title,
        "severity": report.severity,
        "markdown": report_markdown(report),
        "findings": msgspec.to_builtins(report.findings),
        "data": report.data,
    }


def failure_notice(result: RunResult) -> str:
    effect = ", so this is incomplete" if result.report or result.outputs else ""
    return f"The run failed{effect}: {'; '.join(result.errors)}" if result.errors else ""
