"""The tools that `agent-reach mcp` always offers. They only read. Their docstrings are for the calling model."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from reach_ci.agent.tool import Tool
from reach_ci.agent.tools.disk_tree import DiskTree
from reach_ci.alerts.as_data import alert_data
from reach_ci.alerts.listing import listed_here
from reach_ci.calls.context import Context
from reach_ci.core.records import RunResult
from reach_ci.formats.json import result_data
from reach_ci.logs.reading.streams import file_blocks
from reach_ci.logs.whole_files import clusters_of
from reach_ci.runs.past import one_run, recent_runs
from reach_ci.runs.request import RunRequest
from reach_ci.runs.run import run

Limit = Annotated[int, Meta(ge=1, le=1000)]


class ReadingTools(Struct, frozen=True):
    """Files are read as an agent's are: in the current folder and the `readable` ones, and never a file of secrets."""

    readable: list[str]
    settings_file: Path | None

    def all(self) -> list[Tool]:
        methods = (self.review, self.diagnose_log, self.group_log, self.list_alerts, self.list_runs, self.show_run)
        return [Tool(func=method, read_only=True) for method in methods]

    def review(self, context: Context, base: str = "", head: str = "") -> RunResult:
        """Review the work tree against the point where it left the default branch, for secrets, errors and defects.

        Args:
            base: A git ref, to review the commits since then instead
            head: The last commit to review
        """
        # Every var is given, so that a stray DIFF in the environment decides nothing.
        return self._run("mr-review", {"base": base, "head": head, "diff": "", "lint_reports": []}, context)

    def diagnose_log(self, context: Context, path: str, encoding: str = "") -> RunResult:
        """Say why a CI job or a build failed, from its log file of any size: the step, tests, files and telling lines.

        Args:
            encoding: That of a log which is not UTF-8
        """
        return self._run("ci-diagnose", {"log": self._file(path, context), "encoding": encoding}, context)

    def group_log(self, context: Context, path: str, limit: Limit = 100, encoding: str = "") -> dict[str, Any]:
        """Group the lines of a log file, of any size and maybe compressed, by their wording, with counts and examples.

        Args:
            limit: How many groups to give, the most frequent first
            encoding: That of a log which is not UTF-8
        """

        def blocks() -> Iterator[bytes]:
            for block in file_blocks(self._file(path, context), encoding):
                context.deadline.check()
                yield block

        groups = clusters_of([blocks()], context.redactor)
        return {"groups": groups[:limit], "left_out": len(groups[limit:])}

    def list_alerts(self, context: Context, cleared_too: bool = False) -> dict[str, Any]:
        """List the alerts of the watched jobs that stand now, worst first."""
        listed = listed_here(context.settings.environment, cleared_too=cleared_too)
        return {"alerts": list(map(alert_data, listed))}

    def list_runs(self, limit: Limit = 20, recipe: str = "") -> dict[str, Any]:
        """List the latest runs in the history, newest first.

        Args:
            recipe: Only this recipe's
        """
        return {"runs": recent_runs(limit, recipe)}

    def show_run(self, run_id: str) -> dict[str, Any]:
        """Get one run from the history: its steps, errors, deliveries and report. The start of its id is enough."""
        facts, result = one_run(run_id)
        return result_data(result) | facts

    def _file(self, path: str, context: Context) -> str:
        return str(DiskTree(".", self.readable, context).file(path))

    def _run(self, recipe: str, given: dict[str, Any], context: Context) -> RunResult:
        request = RunRequest(recipe=recipe, vars=given, settings_file=self.settings_file, dry_run=True)
        return run(request, context.redactor, context.deadline, context.show)
