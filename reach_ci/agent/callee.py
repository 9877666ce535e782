"""One attempt at a tool: its arguments and its output are checked, and whatever goes wrong gets its kind."""

from collections.abc import Callable
from contextvars import Context as Variables
from typing import Any

from reach_ci.agent.run_function import run_until
from reach_ci.agent.tool import Tool
from reach_ci.agent.tool_schema import plain
from reach_ci.calls.context import Context
from reach_ci.calls.invoke import Callee
from reach_ci.config.schema import AgentSection
from reach_ci.core.errors import Cancelled, RequireConfirmation, TimedOut, ToolError, reported_error
from reach_ci.core.process import MIB, OUTPUT_LIMIT
from reach_ci.core.records import FailureKind
from reach_ci.core.values import to_text
from reach_ci.llm.wire import Json

_CLEAN_UP_SECONDS = 1.0
_HOW_TO_ASK = "it must give RequireConfirmation a callback that does the work, or go ahead when `confirmed` is true"


class CallFailed(ToolError):
    def __init__(self, kind: FailureKind, message: str, *, retryable: bool = False) -> None:
        super().__init__(message, retryable=retryable)
        self.kind = kind

    @classmethod
    def of(cls, error: ToolError) -> "CallFailed":
        kind: FailureKind = "execution_error" if error.retryable else "business_error"
        return error if isinstance(error, cls) else cls(kind, str(error))


class NeedsConsent(Exception):
    def __init__(self, tool: Tool, question: str, callback: Callable[[], Any] | None) -> None:
        self.tool = tool
        self.question = question
        self.callback = callback


def callee(tool: Tool, settings: AgentSection, variables: Variables, agreed: NeedsConsent | None) -> Callee:
    """A yes counts only for the tool that asked."""
    consent = agreed if agreed and agreed.tool is tool else None

    def attempt(arguments: Json, context: Context) -> Any:
        checked = checked_arguments(tool, arguments)

        def start() -> Any:
            if consent and consent.callback:
                return consent.callback()
            return tool.start(checked, context, confirmed=bool(consent))

        try:
            grace = _CLEAN_UP_SECONDS * tool.takes_context
            output = run_until(context.deadline, start, variables, grace, is_repeatable=tool.read_only and not consent)
        except TimedOut as error:
            # It may still finish, so only what changes nothing is tried again.
            doubt = "" if tool.read_only else ", and may have taken effect"
            raise CallFailed("execution_error", f"{tool.name} {error}{doubt}", retryable=tool.read_only) from None
        except RequireConfirmation as request:
            if not consent and (request.callback or tool.takes_consent):
                raise NeedsConsent(tool, str(request), request.callback) from None
            fault = "asked again after the user said yes" if consent else "asks for consent, but a yes would do nothing"
            raise CallFailed("execution_error", f"{tool.name} {fault}; {_HOW_TO_ASK}") from None
        except (ToolError, Cancelled):
            raise
        except (Exception, SystemExit) as error:
            crash = f"{tool.name} raised {type(error).__name__}: {error}"
            if tool.refuses_with(error):
                raise CallFailed("business_error", crash) from None
            raise CallFailed("execution_error", crash, retryable=True) from None
        return _checked_output(tool, plain(output))

    retries = settings.retry_count if tool.retry is None else tool.retry
    return Callee(tool.name, attempt, tool.timeout or settings.tool_timeout, retries, settings.retry_interval)


def checked_arguments(tool: Tool, arguments: Any) -> Json:
    try:
        if not isinstance(arguments, dict):
            raise ValueError("they are not a JSON object")
        return tool.args_schema.arguments(arguments)
    except (ValueError, RecursionError) as error:
        raise CallFailed("parameter_validation_error", f"wrong arguments for {tool.name}: {error}") from None


def _checked_output(tool: Tool, output: Any) -> Any:
    if reason := reported_error(output):
        raise CallFailed("business_error", to_text(reason))
    if len(to_text(output)) > OUTPUT_LIMIT:
        raise CallFailed("execution_error", f"{tool.name} gave more than the limit of {OUTPUT_LIMIT // MIB} MiB")
    try:
        return tool.output_schema.check(output) if tool.output_schema else output
    except ValueError as error:
        raise CallFailed("execution_error", f"{tool.name}'s result breaks its output schema: {error}") from None
