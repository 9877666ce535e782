"""Carry out the calls that a model asked for, and word their failures so that it can act on them."""

import contextvars
import json
import threading
import time
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from reach_ci.agent.attempts import AttemptLog, ToolAttempt, shown_arguments
from reach_ci.agent.callee import CallFailed, NeedsConsent, callee, checked_arguments
from reach_ci.agent.relevance import objection
from reach_ci.agent.task import AgentTask, Failure
from reach_ci.agent.tool import Tool
from reach_ci.calls.context import Context
from reach_ci.calls.invoke import CallOutcome, invoke
from reach_ci.core.parallel import parallel_map
from reach_ci.core.records import FailureKind
from reach_ci.core.text import clip, suggest
from reach_ci.core.values import to_text
from reach_ci.llm.wire import Json, ToolCall

MOST_CALLS = 100

_AT_ONCE = 8
_ADVICE: dict[FailureKind, str] = {
    "parameter_validation_error": "Nothing was run. Correct the call and make it again.",
    "execution_error": "The tool itself failed. Try another tool or other arguments, or say what could not be done.",
    "business_error": "The same call will not succeed. Choose differently, or explain this to the user.",
}


class Done(NamedTuple):
    """`text` and `arguments` are redacted. `failure` is also set where a fallback then gave the result."""

    call: ToolCall
    arguments: Json
    text: str
    failure: FailureKind | None = None
    succeeded: bool = True
    seconds: float = 0.0
    attempts: Sequence[ToolAttempt] = ()


def parsed_arguments(call: ToolCall) -> Any:
    """Text that is not JSON stays text."""
    if not isinstance(call.arguments, str):
        return call.arguments or {}
    try:
        return json.loads(call.arguments.strip() or "{}", strict=False)
    except (ValueError, RecursionError):
        return call.arguments


class Caller:
    def __init__(self, task: AgentTask, tools: Callable[[], Sequence[Tool]], context: Context) -> None:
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
        too_many = f"Not run: make at most {MOST_CALLS} calls at once."
        return done + [Done(call, {}, too_many, succeeded=False) for call in surplus]

    def _run(self, call: ToolCall) -> Done:
        started, arguments, redactor = time.monotonic(), parsed_arguments(call), self._context.redactor
        redactor.add_named(arguments)
        failures: list[CallFailed] = []
        log = AttemptLog(redactor)
        try:
            with log.noting_failure(call.name, arguments):
                tool = self._relevant(self._permitted(call.name))
            text, succeeded = self._with_hooks(tool, arguments, failures, log), True
        except CallFailed as error:
            failures.append(error)
            words = clip(redactor.text(str(error)), 2000).rstrip(".")
            text, succeeded = f"Error ({error.kind}): {words}. {_ADVICE[error.kind]}", False
        shown = shown_arguments(arguments, redactor)
        kind = failures[0 if succeeded else -1].kind if failures else None
        return Done(call, shown, text, kind, succeeded, round(time.monotonic() - started, 4), log.made)

    def _with_hooks(self, tool: Tool, arguments: Any, failures: list[CallFailed], log: AttemptLog) -> str:
        """Each hook has one chance for each call."""
        hooks, name = self._task.hooks, tool.name
        unused = {
            "parameter_validation_error": hooks.on_parameter_error,
            "execution_error": hooks.on_execution_error,
            "business_error": hooks.on_business_error,
        }
        while True:
            try:
                text = self._with_fallbacks(tool, arguments, failures, log)
            except CallFailed as error:
                hook = unused.pop(error.kind, None)
                message = self._context.redactor.text(str(error))
                remedy: Any = hook and hook(Failure(error.kind, tool.name, arguments, message))
                if remedy is None:
                    raise
                if error.kind == "business_error":
                    raise CallFailed(error.kind, f"{str(error).rstrip('.')}. {remedy}") from None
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
            raise CallFailed(
                "parameter_validation_error",
                'a call must be JSON, as in <tool_call>{"name": "TOOL", "arguments": {}}</tool_call>. '
                "If no call was meant, answer in words",
            )
        if not (tool := available.get(name)):
            raise CallFailed("parameter_validation_error", f'no tool "{name}" is available; {suggest(name, available)}')
        return tool

    def _relevant(self, tool: Tool) -> Tool:
        if self._task.settings.strict_keyword_check and (why := objection(self._task.text, tool)):
            raise CallFailed("business_error", why)
        return tool

    def _may_stand_in(self, tool: Tool) -> bool:
        return not self._task.is_registered(tool) or tool in self._tools()

    def _with_fallbacks(self, tool: Tool, arguments: Any, failures: list[CallFailed], log: AttemptLog) -> str:
        with log.noting_failure(tool.name, arguments):
            checked_arguments(tool, arguments)  # Wrong arguments are the model's to mend, not a fallback's.
        chain = [tool]
        while (other := chain[-1].fallback) and other not in chain and self._may_stand_in(other):
            chain.append(other)
        outcome, errors = self._with_consent(chain, arguments, log)
        if not outcome.succeeded:
            raise CallFailed(errors[0].kind, "; then its fallback: ".join(map(str, errors)))
        failures += errors
        self._context.checkpoints.adopt(outcome.checkpoints)
        text = to_text(self._context.redactor.data(outcome.output)) or "(no output)"
        return f"{tool.name} failed, so {chain[len(errors)].name} was used: {text}" if errors else text

    def _with_consent(
        self, chain: list[Tool], arguments: Json, log: AttemptLog, agreed: NeedsConsent | None = None
    ) -> tuple[CallOutcome, list[CallFailed]]:
        """After a yes, the chain goes on from the tool that asked."""
        start = chain.index(agreed.tool) if agreed else 0
        callees = [log.watching(callee(each, self._task.settings, self._variables, agreed)) for each in chain[start:]]
        try:
            outcome = invoke(callees, arguments, self._context)
        except NeedsConsent as request:
            with log.noting_failure(request.tool.name, arguments):
                self._ask(self._context.redactor.text(request.question))
            return self._with_consent(chain, arguments, log, request)
        earlier = [CallFailed("execution_error", f"{each.name} failed") for each in chain[:start]]
        return outcome, earlier + [CallFailed.of(error) for error in outcome.errors]

    def _ask(self, question: str) -> None:
        """Out here, the wait for a person counts against no tool's timeout."""
        confirm = self._task.hooks.confirm
        with self._asking:
            if not (confirm and str(confirm(question)).strip().lower() in ("true", "1", "y", "yes")):
                why = "the user said no" if confirm else "nobody is there to say yes"
                raise CallFailed("business_error", f'it was not done: it needs consent ("{question}"), and {why}')
