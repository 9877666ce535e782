"""Show findings on the CI job itself, which needs no token: GitLab's Code Quality, GitHub's summary and annotations."""

from pathlib import Path

from reach_ci import formats
from reach_ci.calls.context import Context
from reach_ci.core.events import RunnerCommand
from reach_ci.core.markup import visible
from reach_ci.core.records import Finding, RunResult, rank
from reach_ci.core.text import clip
from reach_ci.forges.table import ci_forge
from reach_ci.merge_requests.summary_text import summary_text

CODE_QUALITY_FILE = "gl-code-quality-report.json"

_STEP_SUMMARY_LIMIT = 900_000  # Past 1 MiB, GitHub rejects it whole.
_LEVELS = {"critical": "error", "major": "error", "minor": "warning", "info": "notice"}
_KEPT_PER_LEVEL = 10


def attach(result: RunResult, context: Context) -> None:
    env = context.settings.environment.process
    if ci_forge(env) == "gitlab" and context.change_range:  # With no change, it would only overwrite a review's report.
        file = Path(env.get("CI_PROJECT_DIR") or context.project.folder, CODE_QUALITY_FILE)
        file.unlink(missing_ok=True)  # The change may have put a link to some other file here.
        file.write_bytes(formats.render("codequality", result).encode())
    elif name := env.get("GITHUB_STEP_SUMMARY"):
        with Path(name).open("a", encoding="utf-8") as page:
            page.write(summary_text(result, _STEP_SUMMARY_LIMIT) + "\n")


def annotate(result: RunResult, context: Context) -> str:
    """For when no thread could be started. Says where the findings are."""
    forge = ci_forge(context.settings.environment.process) if context.change_range else None
    if forge != "github":
        return f"The findings are in {CODE_QUALITY_FILE}" if forge else "The report is printed"
    findings = sorted(result.report.findings if result.report else (), key=lambda finding: -rank(finding.severity))
    for level in dict.fromkeys(_LEVELS.values()):
        for finding in [each for each in findings if _LEVELS[each.severity] == level][:_KEPT_PER_LEVEL]:
            context.show(RunnerCommand(_annotation(level, finding)))
    return "The findings are in the job's annotations and summary"


def _escape(text: str, special: str) -> str:
    text = visible(text).replace("##[", "## [")
    return "".join(f"%{ord(character):02X}" if character in special else character for character in text)


def _annotation(level: str, finding: Finding) -> str:
    properties = {"file": finding.path, "line": finding.line, "endLine": finding.end_line, "title": finding.title}
    listed = ",".join(name + "=" + _escape(str(value), "%\n:,") for name, value in properties.items() if value)
    return f"::{level} {listed}::" + _escape(clip(finding.body or finding.title, 4000), "%\n")
