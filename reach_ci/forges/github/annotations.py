"""Findings as commands to GitHub's runner, which shows them on the job and on the diff."""

from collections.abc import Iterator, Sequence

from reach_ci.core.markup import visible
from reach_ci.core.records import Finding, rank
from reach_ci.core.text import clip

_LEVELS = {"critical": "error", "major": "error", "minor": "warning", "info": "notice"}
_KEPT_PER_LEVEL = 10


def annotations(findings: Sequence[Finding]) -> Iterator[str]:
    worst_first = sorted(findings, key=lambda finding: -rank(finding.severity))
    for level in dict.fromkeys(_LEVELS.values()):
        for finding in [each for each in worst_first if _LEVELS[each.severity] == level][:_KEPT_PER_LEVEL]:
            yield _annotation(level, finding)


def _escape(text: str, special: str) -> str:
    text = visible(text).replace("##[", "## [")
    return "".join(f"%{ord(character):02X}" if character in special else character for character in text)


def _annotation(level: str, finding: Finding) -> str:
    properties = {"file": finding.path, "line": finding.line, "endLine": finding.end_line, "title": finding.title}
    listed = ",".join(name + "=" + _escape(str(value), "%\n:,") for name, value in properties.items() if value)
    return f"::{level} {listed}::" + _escape(clip(finding.body or finding.title, 4000), "%\n")
