"""One run's MCP servers. Each is started when it is first needed, and all end with the run."""

import threading
from typing import TYPE_CHECKING, Any

from reach_ci.config.mcp_servers import NamedServers
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ToolError, UsageError
from reach_ci.core.text import suggest
from reach_ci.mcp.extra import ready_the_sdk
from reach_ci.mcp.remote_tool import RemoteTool
from reach_ci.redaction.redactor import Redactor

if TYPE_CHECKING:
    from reach_ci.mcp.connection import McpConnection


class McpServers:
    """Nothing reaches a tool that the settings do not list."""

    def __init__(self, named: NamedServers, redactor: Redactor) -> None:
        self._named = named
        self._redactor = redactor
        self._connections: dict[str, McpConnection] = {}
        self._is_closed = False
        self._lock = threading.Lock()

    def tool(self, server: str, name: str, deadline: Deadline) -> RemoteTool:
        self._named.require(server, name)
        offered = self._connection(server).tools(deadline)
        if name not in offered:
            raise ToolError(
                self._redactor.text(f'the MCP server {server} has no tool "{name}"; {suggest(name, offered)}')
            )
        return offered[name]

    def call(self, server: str, name: str, arguments: dict[str, Any], deadline: Deadline) -> Any:
        self.tool(server, name, deadline)
        return self._connection(server).call(name, arguments, deadline)

    def _connection(self, server: str) -> "McpConnection":
        """One that broke is made anew, so that a retry can work."""
        with self._lock:
            if self._is_closed:
                raise UsageError("the run is over, and its MCP servers with it")
            known = self._connections.get(server)
            if known and not known.is_broken:
                return known
            if known:
                known.close()
            section = self._named.read(server)
            self._redactor.add_named([section.env, section.headers])
            self._redactor.add(section.url)
            ready_the_sdk()
            from reach_ci.mcp.connection import McpConnection

            made = self._connections[server] = McpConnection(server, section, self._redactor)
            return made

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        for connection in self._connections.values():
            connection.hang_up()
        for connection in self._connections.values():
            connection.close()
