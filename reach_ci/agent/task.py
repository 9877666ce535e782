"""What the loop is asked to do, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from reach_ci.agent.tool import Tool
from reach_ci.config.models import Endpoint
from reach_ci.config.schema import AgentSection
from reach_ci.core.records import FailureKind, Trace
from reach_ci.llm.schemas import PROSE, Shape
from reach_ci.llm.wire import Json


class Failure(NamedTuple):
    """A call that failed, as a fallback hook gets it."""

    kind: FailureKind
    tool: str
    arguments: Any
    message: str


class Hooks(Struct, frozen=True, kw_only=True):
    """A fallback hook that returns None lets the failure go to the model as it is."""

    confirm: Callable[[str], bool] | None = None
    on_text: Callable[[str], object] | None = None
    on_iteration_end: Callable[[Mapping[str, Any]], object] | None = None
    on_task_end: Callable[[Mapping[str, Any]], object] | None = None
    on_parameter_error: Callable[[Failure], Json | None] | None = None
    on_execution_error: Callable[[Failure], str | Tool | None] | None = None
    on_business_error: Callable[[Failure], str | None] | None = None


class AgentTask(Struct, frozen=True, kw_only=True):
    """`tools` gives those that may be called at this moment. `shape` is the form of the answer.

    A fallback that `is_registered` must be among them too.

    With `tools_are_optional`, they are look-ups that the answer can do without. When the turns, the tokens or the
    window run out, or the model goes in circles, the calls end and the answer is asked for, with one more turn to mend
    it. The loop adds no tools of its own. With room for just one turn, or no tool calling, the task is one plain call.
    """

    text: str
    system: str
    request_id: str
    endpoints: Sequence[Endpoint]
    tools: Callable[[], Sequence[Tool]]
    is_registered: Callable[[Tool], bool] = lambda _: False
    settings: AgentSection
    shape: Shape[Any] = PROSE
    hooks: Hooks = Hooks()
    tools_are_optional: bool = False
    # An answer that later steps use is not masked yet: that would change what they work on.
    stays_in_the_run: bool = False


class TaskResult(str):
    """The answer or, if `status` is not "ok", why the task stopped and what it had by then. All of it is redacted.

    `data` is the parsed answer of a task with an output schema. `problem` is the cause of a stop, and its cure.
    `overflowed` says that it stopped because it does not fit the model's window, so that a shorter task may work.
    """

    summary: str
    status: str
    problem: str
    trace: list[Json]
    usage: dict[str, int]
    request_id: str
    data: Any
    overflowed: bool = False

    @classmethod
    def of(cls, text: str, trace: Trace, data: Any, problem: str) -> "TaskResult":
        result = cls(text)
        result.summary, result.data, result.problem = text, data, problem
        result.status, result.request_id = trace.status, trace.request_id
        result.trace, result.usage = msgspec.to_builtins((trace.entries, trace.usage))
        return result
