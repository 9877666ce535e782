"""Give a task the tools and the memory that it asks for. Recipes and the Python API both start it here."""

from collections.abc import Collection, Iterable

from msgspec import structs

from reach_ci.agent.loop import run_task
from reach_ci.agent.task import AgentTask, TaskResult
from reach_ci.calls.context import Context
from reach_ci.config.models import HOW_TO_SET_A_MODEL
from reach_ci.core.errors import UsageError


def start_task(task: AgentTask, built_in: Collection[str], allow: Iterable[str], context: Context) -> TaskResult:
    """`built_in` names packaged tools and groups. A tool of the caller's own hides one of the same name."""
    if not task.endpoints:
        raise UsageError(f"an agent needs a model; {HOW_TO_SET_A_MODEL}")
    if (allow := list(allow)) or built_in:
        from reach_ci.agent.tools.disk_tree import DiskTree
        from reach_ci.agent.tools.grants import parse_grants
        from reach_ci.engine.steps.tool_groups import built_in_tools, is_of_mcp

        grants = parse_grants(allow)
        packaged = built_in_tools(built_in, DiskTree(task.settings.working_dir, grants.read, context), grants)
        named = context.settings.mcp_servers
        groups = [name for name in built_in if is_of_mcp(name) and (name != "mcp" or named.entries or named.ignored)]
        if groups:
            from reach_ci.engine.steps.mcp_agent_tools import mcp_tools

            packaged += mcp_tools(groups, context)
        own = task.tools
        task = structs.replace(task, tools=lambda: list({each.name: each for each in (*packaged, *own())}.values()))
    if task.settings.memory or task.settings.reflect:
        from reach_ci.engine.steps.agent_memory import run_with_memory

        return run_with_memory(task, context)
    return run_task(task, context)
