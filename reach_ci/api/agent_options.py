"""The keyword options of `Agent`, spelt out for type checkers and editors."""

import os
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Literal, TypedDict

from reach_ci.agent.task import Failure
from reach_ci.agent.tool import Tool


class AgentOptions(TypedDict, total=False):
    max_iterations: int
    max_tokens_per_task: int
    deadline: float
    max_task_context_tokens: int | None
    tool_timeout: float
    requery_on_failure: bool
    retry_count: int
    retry_interval: float
    strict_keyword_check: bool
    working_dir: str | os.PathLike[str]
    verbose: bool
    memory: bool | str
    reflect: bool

    tool_format: Literal["openai", "responses", "anthropic", "text"] | None
    max_tokens: int | None
    temperature: float | None
    context_window: int | None

    confirm: Callable[[str], bool | Awaitable[bool]] | None
    on_text: Callable[[str], object] | None
    on_iteration_end: Callable[[Mapping[str, Any]], object] | None
    on_task_end: Callable[[Mapping[str, Any]], object] | None
    on_parameter_error: Callable[[Failure], dict[str, Any] | None] | None
    on_execution_error: Callable[[Failure], str | Tool | None] | None
    on_business_error: Callable[[Failure], str | None] | None
