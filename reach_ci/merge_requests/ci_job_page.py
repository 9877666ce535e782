"""Show findings on the CI job itself, which needs no token."""

from pathlib import Path

from reach_ci import formats
from reach_ci.calls.context import Context
from reach_ci.core.events import RunnerCommand
from reach_ci.core.records import RunResult
from reach_ci.forges.locate import ci_platforms
from reach_ci.merge_requests.summary_text import summary_text


def attach(result: RunResult, context: Context) -> None:
    env = context.settings.environment.process
    if not (platform := next(ci_platforms(env), None)):
        return
    page = platform.ci_job_page(env)
    if page.report_file and context.change_range:  # With no change, it would only overwrite a review's report.
        file = Path(context.project.folder, page.report_file)
        file.unlink(missing_ok=True)  # The change may have put a link to some other file here.
        file.write_bytes(formats.render(page.report_format, result).encode())
    if page.summary_file:
        with Path(page.summary_file).open("a", encoding="utf-8") as summary:
            summary.write(summary_text(result, page.summary_limit) + "\n")


def annotate(result: RunResult, context: Context) -> str:
    """For when no thread could be started. Says where the findings are."""
    env = context.settings.environment.process
    if not (context.change_range and (platform := next(ci_platforms(env), None))):
        return "The report is printed"
    for line in platform.annotations(result.report.findings if result.report else ()):
        context.show(RunnerCommand(line))
    return f"The findings are in {platform.ci_job_page(env).place}"
