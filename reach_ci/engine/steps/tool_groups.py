"""The table of the tools that come with the agent."""

from collections.abc import Collection
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from reach_ci.calls.traits import Traits
from reach_ci.core.errors import UsageError
from reach_ci.core.text import suggest

if TYPE_CHECKING:
    from reach_ci.agent.tool import Tool
    from reach_ci.agent.tools.disk_tree import DiskTree
    from reach_ci.agent.tools.grants import Grants


class ToolGroup(NamedTuple):
    """`home` is a module under `reach_ci`, with `tools(tree)`."""

    home: str
    names: tuple[str, ...]
    traits: Traits = Traits()


GROUPS = {
    "files": ToolGroup("agent.tools.files", ("read_file", "list_directory", "search_files")),
    "review": ToolGroup("review.agent_tools", ("review_change",), Traits(may_review=True)),
    "logs": ToolGroup("logs.agent_tools", ("inspect_logs",), Traits(inspects_host=True)),
    "disks": ToolGroup("host.agent_tools", ("check_disks",), Traits(inspects_host=True)),
}


def is_of_mcp(name: str) -> bool:
    """The group `mcp`, or `mcp.SERVER`. Only the settings know what is in those."""
    return name.partition(".")[0] == "mcp"


def groups_with(tools: Collection[str]) -> list[ToolGroup]:
    return [group for group in GROUPS.values() if not set(group.names).isdisjoint(tools)]


def tool_names(names: Collection[str], others: Collection[str] = ()) -> list[str]:
    """Spell out the groups among `names`. `others` are further names that a slip may have meant."""
    known = {name: group.names for name, group in GROUPS.items()}
    known |= {tool: (tool,) for group in GROUPS.values() for tool in group.names}
    known |= {name: (name,) for name in ("mcp", *filter(is_of_mcp, names))}
    for name in set(names) - known.keys():
        needs_grant = name in ("write", "shell", "http", "write_file", "run_command", "http_request")
        cure = "it comes with a grant under allow" if needs_grant else suggest(name, [*known, *others, "mcp.SERVER"])
        raise UsageError(f'there is no tool or group "{name}"; {cure}')
    return [tool for name in names for tool in known[name]]


def built_in_tools(names: Collection[str], tree: "DiskTree", grants: "Grants") -> list["Tool"]:
    from reach_ci.agent.tool import ANY_TASK

    wanted = tool_names(names)
    modules = [import_module(f"reach_ci.{group.home}") for group in groups_with(wanted)]
    chosen = [tool for module in modules for tool in module.tools(tree) if tool.name in wanted]
    for tool in chosen:  # They only read, and any task may have need of them.
        tool.keywords = [ANY_TASK]
    if grants.write or grants.shell or grants.http:
        from reach_ci.agent.tools.granted import tools

        chosen += tools(tree, grants)
    return chosen
