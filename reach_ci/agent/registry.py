"""The tools that an agent has."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from reach_ci.agent.tool import Tool
from reach_ci.core.errors import UsageError

# The loop adds these itself.
RESERVED = ("update_working_memory", "read_result")


class ToolRegistry:
    def __init__(self, tools: Iterable[Tool | Callable[..., Any]] = ()) -> None:
        for each in tools:
            self.register(each)

    @cached_property
    def tools(self) -> dict[str, Tool]:
        """All that are registered, by name. It needs no `__init__`, which a subclass may not call."""
        return {}

    def register(self, tool: Tool | Callable[..., Any]) -> Tool:
        """A plain function is made a tool first."""
        made = tool if isinstance(tool, Tool) else Tool(func=tool)
        if made.name in RESERVED or self.tools.setdefault(made.name, made) is not made:
            raise UsageError(f'there is already a tool named "{made.name}"; give this one another name')
        return made

    def get_available_tools(self, session: Any = None) -> list[Tool]:
        """Override this to filter. It is asked before each turn of the model, and again before each call."""
        return list(self.tools.values())
