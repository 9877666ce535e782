"""What a tool may use during a call."""

from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from msgspec import Struct, field, structs

from reach_ci.config.project import Project
from reach_ci.config.settings import Settings
from reach_ci.core.alert_records import AlertBook
from reach_ci.core.checkpoints import Checkpoints
from reach_ci.core.deadline import Deadline
from reach_ci.core.events import Listener, Say
from reach_ci.core.records import Trace
from reach_ci.core.transcript import Transcript
from reach_ci.llm.pool import ModelPool
from reach_ci.redaction.redactor import Redactor

if TYPE_CHECKING:
    from reach_ci.core.foreground import Foreground
    from reach_ci.forges.merge_request_session import MergeRequestSession
    from reach_ci.git.change_range import ChangeRange
    from reach_ci.mcp.servers import McpServers


class Context(Struct, frozen=True, kw_only=True):
    """`say` redacts. `change_range` is the change that the run is about, where that was known before it started.

    `mr_session` leads to the merge request that holds that change, if there is one. Each agent task adds to `traces`.
    A run is `attended` if a person is at its terminal. `allow` has what the command line grants to agents.

    `transcripts` has, by the name of a `step` of the outermost recipe, what its commands printed. Unless it
    `needs_output`, no step reads what this one gives. `step_timeout` is for steps that have none of their own.
    With a `foreground`, this process stands in for the command that the run is about.
    """

    run_id: str = ""
    settings: Settings
    project: Project
    redactor: Redactor
    models: ModelPool
    deadline: Deadline
    say: Say
    show: Listener
    checkpoints: Checkpoints
    alerts: AlertBook = field(default_factory=AlertBook)
    traces: list[Trace] = []
    change_range: "ChangeRange | None" = None
    mr_session: "MergeRequestSession | None" = None
    mcp_servers: "McpServers | None" = None
    foreground: "Foreground | None" = None
    transcripts: dict[str, Transcript] = {}
    step: str = ""
    needs_output: bool = True
    step_timeout: float | None = None
    has_fallback: bool = False
    dry_run: bool = False
    debug: bool = False
    attended: bool = False
    allow: tuple[str, ...] = ()

    @property
    def transcript(self) -> Transcript:
        return self.transcripts.setdefault(self.step, Transcript())

    def within(self, deadline: Deadline) -> "Context":
        """For work with a deadline of its own, which then holds for git too."""
        return structs.replace(self, deadline=deadline, project=self.project.within(deadline))

    def with_mcp_servers(self, cleanup: ExitStack) -> "Context":
        """Those that the settings name, if any. They end at `cleanup`."""
        if not self.settings.mcp_servers.entries:
            return self
        from reach_ci.mcp.servers import McpServers

        servers = McpServers(self.settings.mcp_servers, self.redactor)
        return structs.replace(self, mcp_servers=cleanup.enter_context(closing(servers)))
