"""Fill in a recipe's `report`."""

from collections import Counter

import msgspec

from reach_ci.core.errors import ToolError
from reach_ci.core.records import Finding, Report, fingerprint, worst
from reach_ci.core.spelt_number import unspelt
from reach_ci.core.values import is_true, to_text
from reach_ci.engine.recipe.plan import Recipe
from reach_ci.engine.templates.protocol import Scope


def render_report(recipe: Recipe, scope: Scope) -> tuple[Report, bool]:
    """The report, and whether it is worth sending."""
    assert recipe.report
    parts = recipe.report.render(scope)
    fields = {
        "title": " ".join(to_text(parts["title"]).split()) or recipe.name,
        "body": to_text(parts["body"]),
        "footer": to_text(parts["footer"]),
        "escaped": parts["escaped"],
        "severity": parts["severity"] or "info",
        "findings": unspelt(parts["findings"]),
        "data": msgspec.to_builtins(unspelt(parts["data"])),
        "mr": msgspec.to_builtins(unspelt(parts["mr"])),
    }
    try:
        report = msgspec.convert(fields, Report, strict=False)
    except msgspec.ValidationError as error:
        raise ToolError(
            f"{error}; a finding has a rule, a title and a severity: info, minor, major or critical"
        ) from None
    severity = report.severity if parts["severity"] else worst(report.findings)
    report = msgspec.structs.replace(report, severity=severity, findings=_with_fingerprints(report.findings))
    return report, is_true(parts["when"])


def _with_fingerprints(findings: list[Finding]) -> list[Finding]:
    seen: Counter[tuple[str, str | None, str]] = Counter()
    named = []
    for finding in findings:
        key = (finding.rule, finding.path, finding.title)
        named.append(msgspec.structs.replace(finding, fingerprint=finding.fingerprint or fingerprint(*key, seen[key])))
        seen[key] += 1
    return named
