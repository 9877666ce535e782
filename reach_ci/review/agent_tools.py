"""The review, for an agent: what the checks found, and the change for it to read."""

from collections.abc import Iterator

from reach_ci.agent.tool import Tool
from reach_ci.agent.tools.disk_tree import DiskTree
from reach_ci.calls.context import Context
from reach_ci.core.errors import ToolError, UsageError
from reach_ci.review import chunks
from reach_ci.review.change import read_change
from reach_ci.review.machine_made import legible
from reach_ci.review.masked_hunks import masked
from reach_ci.review.moved_secrets import secret_paths
from reach_ci.review.run_checks import run_checks
from reach_ci.review.step_outputs import Change


def tools(tree: DiskTree) -> list[Tool]:
    def review_change(context: Context, base: str = "", head: str = "") -> str:
        """Get a change with the findings of the built-in checks: by default this merge request or the latest work.

        Args:
            base: A git ref, to take the commits since then
        """
        repository = context.project.repository
        if repository and not repository.is_scratch and not tree.allows(str(repository.root)):
            raise ToolError(f"the repository reaches outside {tree.where}")
        try:
            change = read_change(context, base=base, head=head)
        except UsageError as error:
            raise ToolError(str(error)) from None
        return "\n\n".join(_sections(change, context))

    return [Tool(func=review_change, read_only=True, timeout=600)]


def _sections(change: Change, context: Context) -> Iterator[str]:
    """The short ones first, since a long result is shown by its start."""
    yield f"Change: {change.label}\n{change.title}".rstrip()
    findings = run_checks(context, change=change).findings
    rows = [f"- {each.severity} {each.place}: {each.title}. {each.body}" for each in findings]
    yield "\n".join(["The checks found:", *rows]) if rows else "The checks found nothing."
    rows = [f"- {file.path} +{file.diff.added} -{file.diff.removed} {file.reason}".rstrip() for file in change.files]
    yield "\n".join(["Files:", *rows])
    if change.description:
        yield "The author's description:\n> " + change.description.replace("\n", "\n> ")
    withheld = secret_paths(change)
    for file in change.files:
        if file.treatment == "source" and file.path not in withheld:
            yield chunks.render(legible(masked(file, context.redactor)))
