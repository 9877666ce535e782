"""`--format sarif`: SARIF 2.1.0."""

from typing import Any
from urllib.parse import quote

from reach_ci import __version__
from reach_ci.core.records import Finding, RunResult
from reach_ci.formats.json import dump
from reach_ci.formats.layout import paragraphs

_LEVELS = {"critical": "error", "major": "error", "minor": "warning", "info": "note"}


def _message(text: str) -> dict[str, str]:
    # In a SARIF message, [text](target) is a link.
    return {"text": text.replace("](", "\\](")}


def _result(finding: Finding) -> dict[str, Any]:
    result: dict[str, Any] = {
        "ruleId": finding.rule,
        "level": _LEVELS[finding.severity],
        "message": _message(paragraphs(finding.title, finding.body)),
        "partialFingerprints": {"reachCi/v1": finding.fingerprint},
        "properties": {"severity": finding.severity},
    }
    if finding.path:
        artifact = {"uri": quote(finding.path)}
        region = {"startLine": finding.line or 1, "endLine": finding.end_line or finding.line or 1}
        result["locations"] = [{"physicalLocation": {"artifactLocation": artifact, "region": region}}]
        if finding.suggestion is not None:
            replacement = {"deletedRegion": region, "insertedContent": {"text": finding.suggestion}}
            result["fixes"] = [{"artifactChanges": [{"artifactLocation": artifact, "replacements": [replacement]}]}]
    return result


def render(result: RunResult) -> str:
    findings = result.report.findings if result.report else []
    rules = [{"id": rule} for rule in sorted({finding.rule for finding in findings})]
    invocation = {
        "executionSuccessful": result.status == "ok",
        "toolExecutionNotifications": [{"level": "error", "message": _message(error)} for error in result.errors],
    }
    run = {
        "tool": {"driver": {"name": "reach-ci", "version": __version__, "rules": rules}},
        "invocations": [invocation],
        "results": [_result(finding) for finding in findings],
    }
    return dump({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})
