"""Carry out the calls that a model asked for, and word their failures so that it can act on them."""

import contextvars
import json
import threading
import time
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from reach_ci.agent.guards import mentions
from reach_ci.agent.running import run_until
from reach_ci.agent.schema import plain
from reach_ci.agent.task import Failure, Task
from reach_ci.agent.tool import Tool
from reach_ci.core.errors import Cancelled, RequireConfirmation, TimedOut, ToolError, reported_error
from reach_ci.core.parallel import parallel_map
from reach_ci.core.process import MIB, OUTPUT_LIMIT
from reach_ci.core.records import FailureKind
from reach_ci.core.text import clip, suggest
from reach_ci.llm.wire import Json, ToolCall
from reach_ci.templates.values import to_text
from reach_ci.tools.context import Context
from reach_ci.tools.invoke import Callee, invoke

MOST_CALLS = 100

_AT_ONCE = 8
_CLEAN_UP_SECONDS = 1.0
_ADVICE: dict[FailureKind, str] = {
    "parameter_validation_error": "Nothing was run. Correct the call and make it again.",
    "execution_error": "The tool itself failed. Try another tool or other arguments, or say what could not be done.",
    "business_error": "The same call will not succeed. Choose differently, or explain this to the user.",
}


class _Failed(ToolError):
    def __init__(self, kind: FailureKind, message: str, *, retryable: bool = False) -> None:
        super().__init__(message, retryable=retryable)
        self.kind = kind


class Done(NamedTuple):
    """`text` and `arguments` are redacted. `failure` is also set where a fallback then gave the result."""

    call: ToolCall
    arguments: Json
    text: str
    failure: FailureKind | None = None
    succeeded: bool = True
    seconds: float = 0.0


def parsed_arguments(call: ToolCall) -> Any:
    """Text that is not JSON stays text."""
    try:
        return (
            json.loads(call.arguments.strip() or "{}", strict=False)
            if isinstance(call.arguments, str)
            else call.arguments or {}
        )
    except (ValueError, RecursionError):
        return call.arguments


class Caller:
    def __init__(self, task: Task, tools: Callable[[], Sequence[Tool]], context: Context) -> None:
        self._task = task
        self._tools = tools
        self._context = context
        self._variables = contextvars.copy_context()
        self._asking = threading.Lock()

    def run_all(self, calls: Sequence[ToolCall]) -> list[Done]:
        """A call that may change something runs alone, in its turn."""
        calls, surplus = calls[:MOST_CALLS], calls[MOST_CALLS:]
        read_only = {each.name for each in self._tools() if each.read_only}
        done: list[Done] = []
        for is_harmless, run in groupby(calls, lambda call: call.name in read_only):
            for batch in [list(run)] if is_harmless else ([call] for call in run):
                if self._task.settings.requery_on_failure or all(each.succeeded for each in done):
                    done += parallel_map(lambda call: self._variables.copy().run(self._run, call), batch, _AT_ONCE)
        return done + [
            Done(call, {}, f"Not run: make at most {MOST_CALLS} calls at once.", succeeded=False) for call in surplus
        ]

    def _run(self, call: ToolCall) -> Done:
        started, arguments, redactor = time.monotonic(), parsed_arguments(call), self._context.redactor
        redactor.add_named(arguments)
        failures: list[_Failed] = []
        try:
            text, succeeded = self._with_hooks(call.name, arguments, failures), True
        except _Failed as error:
            failures.append(error)
            words = clip(redactor.text(str(error)), 2000).rstrip(".")
            text, succeeded = f"Error ({error.kind}): {words}. {_ADVICE[error.kind]}", False
        shown = redactor.data(arguments if isinstance(arguments, dict) else {"": arguments})
        kind = failures[0 if succeeded else -1].kind if failures else None
        return Done(call, shown, text, kind, succeeded, round(time.monotonic() - started, 4))

    def _with_hooks(self, name: str, arguments: Any, failures: list[_Failed]) -> str:
        """Each hook has one chance for each call."""
        hooks, tool = self._task.hooks, self._permitted(name)
        unused = {
            "parameter_validation_error": hooks.on_parameter_error,
            "execution_error": hooks.on_execution_error,
            "business_error": hooks.on_business_error,
        }
        while True:
            try:
                text = self._with_consent(tool, arguments, failures)
            except _Failed as error:
                hook = unused.pop(error.kind, None)
                remedy: Any = hook and hook(
                    Failure(error.kind, tool.name, arguments, self._context.redactor.text(str(error)))
                )
                if remedy is None:
                    raise
                if error.kind == "business_error":
                    raise _Failed(error.kind, f"{str(error).rstrip('.')}. {remedy}") from None
                failures.append(error)
                if error.kind == "parameter_validation_error":
                    arguments = remedy
                else:
                    stands_in = isinstance(remedy, Tool) and self._may_stand_in(remedy)
                    tool = remedy if stands_in else self._permitted(getattr(remedy, "name", remedy))
            else:
                return text if tool.name == name else f"{name} failed, so {tool.name} was used: {text}"

    def _permitted(self, name: str) -> Tool:
        available = {each.name: each for each in self._tools()}
        if not name:
            raise _Failed("parameter_validation_error", 'a call must be JSON, as in {"name": "TOOL", "arguments": {}}')
        if not (tool := available.get(name)):
            raise _Failed("parameter_validation_error", f'no tool "{name}" is available; {suggest(name, available)}')
        if self._task.settings.strict_keyword_check and tool.keywords and not mentions(self._task.text, tool.keywords):
            raise _Failed("business_error", f"{name} is only for a task that mentions {' or '.join(tool.keywords)}")
        return tool

    def _may_stand_in(self, tool: Tool) -> bool:
        return not self._task.is_registered(tool) or tool in self._tools()

    def _with_consent(self, tool: Tool, arguments: Any, failures: list[_Failed]) -> str:
        try:
            return self._invoke(tool, arguments, failures, confirmed=False)
        except RequireConfirmation as request:
            question, confirm = self._context.redactor.text(str(request)), self._task.hooks.confirm
        with self._asking:  # Out here, the wait for a person counts against no tool's timeout.
            if not (confirm and str(confirm(question)).strip().lower() in ("true", "y", "yes")):
                why = "the user said no" if confirm else "nobody is there to say yes"
                raise _Failed("business_error", f'it was not done: it needs consent ("{question}"), and {why}')
        try:
            return self._invoke(tool, arguments, failures, confirmed=True)
        except RequireConfirmation:
            cure = "it must take a parameter `confirmed`, and go ahead when that is true"
            raise _Failed("execution_error", f"{tool.name} asked again after the user said yes; {cure}") from None

    def _invoke(self, tool: Tool, arguments: Any, failures: list[_Failed], *, confirmed: bool) -> str:
        _checked(tool, arguments)  # Wrong arguments are the model's to mend, not a fallback's.
        chain = [tool]
        while (other := chain[-1].fallback) and other not in chain and self._may_stand_in(other):
            chain.append(other)
        outcome = invoke([self._callee(each, confirmed) for each in chain], arguments, self._context)
        errors = [
            each
            if isinstance(each, _Failed)
            else _Failed("execution_error" if each.retryable else "business_error", str(each))
            for each in outcome.errors
        ]
        if not outcome.succeeded:
            raise _Failed(errors[0].kind, "; then its fallback: ".join(map(str, errors)))
        failures += errors
        text = to_text(self._context.redactor.data(outcome.output)) or "(no output)"
        return f"{tool.name} failed, so {chain[len(errors)].name} was used: {text}" if errors else text

    def _callee(self, tool: Tool, confirmed: bool) -> Callee:
        def function(arguments: Json, context: Context) -> Any:
            checked, variables = _checked(tool, arguments), self._variables.copy()
            grace = _CLEAN_UP_SECONDS * tool.takes_context
            try:
                output = run_until(
                    context.deadline, lambda: variables.run(tool.start, checked, context, confirmed=confirmed), grace
                )
            except TimedOut as error:
                # It may still finish, so only what changes nothing is tried again.
                doubt = "" if tool.read_only else ", and may have taken effect"
                raise _Failed("execution_error", f"{tool.name} {error}{doubt}", retryable=tool.read_only) from None
            except (ToolError, RequireConfirmation, Cancelled):
                raise
            except (Exception, SystemExit) as error:
                raise _Failed(
                    "execution_error", f"{tool.name} raised {type(error).__name__}: {error}", retryable=True
                ) from None
            return _checked_output(tool, plain(output))

        settings = self._task.settings
        retries = settings.retry_count if tool.retry is None else tool.retry
        return Callee(tool.name, function, tool.timeout or settings.tool_timeout, retries, settings.retry_interval)


def _checked(tool: Tool, arguments: Any) -> Json:
    try:
        if not isinstance(arguments, dict):
            raise ValueError("they are not a JSON object")
        return tool.args_schema.arguments(arguments)
    except (ValueError, RecursionError) as error:
        raise _Failed("parameter_validation_error", f"wrong arguments for {tool.name}: {error}") from None


def _checked_output(tool: Tool, output: Any) -> Any:
    if reason := reported_error(output):
        raise _Failed("business_error", to_text(reason))
    if len(to_text(output)) > OUTPUT_LIMIT:
        raise _Failed("execution_error", f"{tool.name} gave more than the limit of {OUTPUT_LIMIT // MIB} MiB")
    try:
        return tool.output_schema.check(output) if tool.output_schema else output
    except ValueError as error:
        raise _Failed("execution_error", f"{tool.name} gave a result that breaks its output schema: {error}") from None
