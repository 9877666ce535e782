"""`type: mcp`: call one tool of a server that the settings name."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from reach_ci.calls.context import Context
from reach_ci.calls.traits import Traits
from reach_ci.config.settings import Settings
from reach_ci.core.errors import ToolError, UsageError
from reach_ci.engine.recipe.plan import Action
from reach_ci.engine.recipe.schema import McpTool
from reach_ci.engine.recipe.site import Site
from reach_ci.engine.templates.protocol import Scope
from reach_ci.mcp.extra import ready_the_sdk
from reach_ci.mcp.servers import McpServers


class McpAction(Action):
    default_timeout: float = 60
    traits = Traits(runs_programs=True)

    def __init__(self, tool: McpTool, site: Site) -> None:
        site.at("server").require(tool.server, "tickets, for a name under mcp_servers in the settings")
        site.at("tool").require(tool.tool, "search")
        self.server, self.tool = tool.server, tool.tool

    def check_input(self, given: dict[str, Any], site: Site) -> dict[str, Any]:
        return given

    def check_settings(self, settings: Settings) -> None:
        settings.mcp_servers.require(self.server, self.tool)
        ready_the_sdk()

    def run(self, arguments: dict[str, Any], scope: Scope, context: Context) -> Any:
        with servers_of(context, self.server) as servers:
            return servers.call(self.server, self.tool, arguments, context.deadline)


@contextmanager
def servers_of(context: Context, wanted: str) -> Iterator[McpServers]:
    """Once a run has begun, a fault in the settings is the call's failure, for which there may be a fallback."""
    try:
        context.settings.mcp_servers.read(wanted)
        assert context.mcp_servers
        yield context.mcp_servers
    except UsageError as error:
        raise ToolError(str(error)) from None
