"""`--format codequality`: GitLab's Code Quality report."""

from reach_ci.core.records import Finding, RunResult, fingerprint
from reach_ci.formats.json import dump
from reach_ci.formats.layout import failure_notice


def render(result: RunResult) -> str:
    findings = list(result.report.findings) if result.report else []
    if result.errors:
        # The format has no place for a failure, and an empty list reads as a pass.
        notice = failure_notice(result)
        findings.append(
            Finding(rule="incomplete", severity="major", title=notice, fingerprint=fingerprint(result.recipe))
        )
    return dump(
        [
            {
                "description": f"{finding.title}. {finding.body}" if finding.body else finding.title,
                "check_name": finding.rule,
                "fingerprint": finding.fingerprint,
                "severity": finding.severity,
                "location": {"path": finding.path or ".", "lines": {"begin": finding.line or 1}},
            }
            for finding in findings
        ]
    )
