"""CI/CD and cron automation: code review and other recipes on one workflow engine."""

from importlib import import_module

__version__ = "0.1.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from reach_ci.agent.registry import ToolRegistry
    from reach_ci.agent.schema import Schema
    from reach_ci.agent.task import Failure, TaskResult
    from reach_ci.agent.tool import Tool, tool
    from reach_ci.api.agent import Agent, Runner
    from reach_ci.api.recipes import RecipeResult, run_recipe
    from reach_ci.core.errors import ReachError, RequireConfirmation, ToolError, UsageError

__all__ = [
    "Agent", "Failure", "ReachError", "RecipeResult", "RequireConfirmation", "Runner", "Schema", "TaskResult", "Tool",
    "ToolError", "ToolRegistry", "UsageError", "run_recipe", "tool",
]  # fmt: skip

# Searched in order, and only on first use: every command imports this file.
_HOMES = ("core.errors", "agent.schema", "agent.tool", "agent.registry", "agent.task", "api.agent", "api.recipes")


def __getattr__(name: str) -> object:
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := import_module(f"{__name__}.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*globals(), *__all__]
