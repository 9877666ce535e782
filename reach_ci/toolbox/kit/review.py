"""The review, for an agent: what the checks found, and the change for it to read."""

from reach_ci.agent.tool import Tool
from reach_ci.core.errors import ToolError, UsageError
from reach_ci.toolbox.kit.secret_files import is_secret_file
from reach_ci.toolbox.kit.trees import DiskTree
from reach_ci.toolbox.review import chunks
from reach_ci.toolbox.review.change import read_change
from reach_ci.toolbox.review.checking import run_checks
from reach_ci.toolbox.review.masking import masked
from reach_ci.toolbox.review.records import ChangedFile
from reach_ci.tools.context import Context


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
        found = [
            f"- {each.severity} {each.place}: {each.title}. {each.body}"
            for each in run_checks(context, change=change).findings
        ]
        return "\n\n".join(
            filter(
                None,
                [
                    "\n".join([f"Change: {change.label}", change.title]),
                    "\n".join(["The checks found:", *found]) if found else "The checks found nothing.",
                    "Files:\n"
                    + "\n".join(
                        f"- {file.path} +{file.diff.added} -{file.diff.removed} {file.reason}".rstrip()
                        for file in change.files
                    ),
                    change.description and "The author's description:\n> " + change.description.replace("\n", "\n> "),
                    *(chunks.render(masked(file, context.redactor)) for file in change.files if _is_shown(file)),
                ],
            )
        )

    return [Tool(func=review_change, read_only=True, timeout=600)]


def _is_shown(file: ChangedFile) -> bool:
    return file.treatment == "source" and not is_secret_file(file.path)
