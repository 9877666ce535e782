"""`--format text`: plain lines. Unless it is `escaped`, a body is printed as written: it may be a command's output."""

from collections.abc import Callable

from reach_ci.core.markup import one_line, visible, without_markup
from reach_ci.core.records import Finding, RunResult
from reach_ci.core.values import to_text
from reach_ci.formats.layout import by_severity, needs_place, paragraphs

Paint = Callable[[str, str], str]


def _unpainted(text: str, role: str) -> str:
    return text


def _indented(text: str, prefix: str) -> str:
    return "\n".join(f"{prefix}{line}".rstrip() for line in visible(text).split("\n"))


def _finding(finding: Finding, paint: Paint) -> str:
    label = paint(f"[{finding.severity}]", finding.severity)
    place = paint(f" {one_line(finding.place)}", "place") if needs_place(finding) else ""
    lines = [
        f"{label}{place} {paint(one_line(finding.title), 'title')} {paint(f'({one_line(finding.rule)})', 'aside')}"
    ]
    if finding.quote:
        lines.append(paint(_indented(finding.quote, "    | " if finding.old_line is None else "    - "), "aside"))
    if finding.body:
        lines.append(paint(_indented(finding.body, "    "), "prose"))
    if finding.suggestion is not None:
        lines += ["    Suggested replacement:", paint(_indented(finding.suggestion, "    + "), "suggestion")]
    return "\n".join(lines)


def render(result: RunResult, paint: Paint = _unpainted) -> str:
    """`paint` styles a piece of text by its role."""
    report = result.report
    if report is None:
        if any(step.status == "failed" for step in result.steps) or (result.errors and not result.deliveries):
            return ""
        return f"[RESULT] {visible(to_text(result.last_output))}\n"
    title = paint(one_line(report.title), "title")
    warning = (
        paint("The run failed, so this report is incomplete or was not delivered.", "critical") if result.errors else ""
    )
    findings = [_finding(finding, paint) for _, group in by_severity(report.findings) for finding in group]
    texts = [report.body, report.footer]
    if report.escaped and paint is _unpainted:
        texts = list(map(without_markup, texts))
    body, footer = (paint(visible(text), "markdown") for text in texts)
    return paragraphs(title, warning, body, *findings, footer) + "\n"
