"""CI/CD and cron automation: code review and other recipes on one workflow engine."""

from importlib import import_module

__version__ = "0.2.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from reach_ci.agent.registry import ToolRegistry
    from reach_ci.agent.task import Failure, TaskResult
    from reach_ci.agent.tool import Tool, tool
    from reach_ci.agent.tool_schema import Schema
    from reach_ci.agent.tool_spec import ToolSpec
    from reach_ci.api.agent import Agent, Runner
    from reach_ci.api.recipes import RecipeResult, run_recipe
    from reach_ci.core.errors import ReachError, RequireConfirmation, ToolError, UsageError
    from reach_ci.scheduler.trigger import ScheduleTrigger

# Each loads on first use, since every command imports this file.
_HOMES = {
    "agent.registry": ("ToolRegistry",),
    "agent.tool_schema": ("Schema",),
    "agent.task": ("Failure", "TaskResult"),
    "agent.tool": ("Tool", "tool"),
    "agent.tool_spec": ("ToolSpec",),
    "api.agent": ("Agent", "Runner"),
    "api.recipes": ("RecipeResult", "run_recipe"),
    "core.errors": ("ReachError", "RequireConfirmation", "ToolError", "UsageError"),
    "scheduler.trigger": ("ScheduleTrigger",),
}

__all__ = [
    "Agent", "Failure", "ReachError", "RecipeResult", "RequireConfirmation", "Runner", "ScheduleTrigger", "Schema",
    "TaskResult", "Tool", "ToolError", "ToolRegistry", "ToolSpec", "UsageError", "run_recipe", "tool",
]  # fmt: skip


def __getattr__(name: str) -> object:
    for home in (home for home, names in _HOMES.items() if name in names):
        return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *__all__]
