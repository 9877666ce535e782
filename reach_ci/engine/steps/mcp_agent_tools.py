"""The tools of MCP servers, as an agent gets them."""

import re
from collections.abc import Collection
from typing import Any

from reach_ci.agent.tool import Tool
from reach_ci.agent.tool_schema import Schema
from reach_ci.calls.context import Context
from reach_ci.core.errors import TimedOut, ToolError, UsageError
from reach_ci.core.parallel import parallel_map
from reach_ci.core.records import fingerprint
from reach_ci.engine.steps.mcp import servers_of
from reach_ci.mcp.remote_tool import RemoteTool

_LONGEST_NAME = 64


def mcp_tools(groups: Collection[str], context: Context) -> list[Tool]:
    """The group `mcp` has those of every server, and `mcp.NAME` those of one."""
    named = context.settings.mcp_servers
    servers = [group.removeprefix("mcp.") for group in groups if group != "mcp"]
    if "mcp" in groups:
        servers += named.entries
        for name in sorted(named.ignored.keys() - named.entries):
            context.say("WARNING", f"Left out: {named.why_ignored(name)}")

    def tools_of(server: str) -> list[Tool]:
        return [_tool(server, name, context) for name in dict.fromkeys(named.read(server).tools)]

    return [tool for tools in parallel_map(tools_of, list(dict.fromkeys(servers)), 8) for tool in tools]


def described(server: str, name: str, context: Context) -> tuple[RemoteTool, Schema]:
    """What the server says of the tool, masked, since it goes to a model."""
    deadline = context.deadline.within(context.settings.agent.tool_timeout)
    try:
        with servers_of(context, server) as servers:
            remote = context.redactor.data(servers.tool(server, name, deadline))
        return remote, Schema.from_json_schema(remote.input_schema)
    except TimedOut as error:
        raise ToolError(f"starting the MCP server {server} {error}; raise agent.tool_timeout") from None
    except UsageError as error:
        raise ToolError(f"the input schema of {name} of the MCP server {server} is faulty: {error}") from None


def _tool(server: str, name: str, context: Context) -> Tool:
    # The arguments come as one mapping, since one of them may be called "context".
    def call(_given: dict[str, Any], context: Context) -> Any:
        with servers_of(context, server) as servers:
            return servers.call(server, name, _given, context.deadline)

    remote, schema = described(server, name, context)
    return Tool(_name(server, name), remote.description, call, args_schema=schema, read_only=remote.read_only)


def _name(server: str, tool: str) -> str:
    """Models' APIs allow fewer names than MCP does."""
    whole = f"{server}__{tool}"
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", whole)
    return whole if plain[:_LONGEST_NAME] == whole else f"{plain[: _LONGEST_NAME - 5]}_{fingerprint(whole)[:4]}"
