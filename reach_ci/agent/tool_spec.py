"""A tool given by its description in full, and not by its function's hints."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from reach_ci.agent.tool import Tool
from reach_ci.agent.tool_schema import Schema


class ToolSpec(Tool):
    """`func` is the entry function, and `options` are those of `Tool`."""

    def __init__(
        self,
        name: str,
        description: str,
        input_schema: Schema | Mapping[str, Any],
        output_schema: Schema | Mapping[str, Any] | None = None,
        error_types: Sequence[type[Exception] | str] = (),
        func: Callable[..., Any] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(
            name,
            description,
            func,
            args_schema=input_schema,
            output_schema=output_schema,
            error_types=error_types,
            **options,
        )
        self.input_schema = input_schema
