"""`type: mcp`: call one tool of a server that the settings name."""

from collections.abc import Iterator
from contextlib import contextmanager

from reach_ci.calls.context import Context
from reach_ci.core.errors import ToolError, UsageError
from reach_ci.mcp.servers import McpServers


@contextmanager
def servers_of(context: Context, wanted: str) -> Iterator[McpServers]:
    """Once a run has begun, a fault in the settings is the call's failure, for which there may be a fallback."""
    try:
        context.settings.mcp_servers.read(wanted)
        assert context.mcp_servers
        yield context.mcp_servers
    except UsageError as error:
        raise ToolError(str(error)) from None
