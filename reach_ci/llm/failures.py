"""Read a provider's error: whether to retry, to stop, to shrink the prompt or to ask in another way."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any, Literal

from reach_ci.config.models import Endpoint
from reach_ci.core import http
from reach_ci.core.errors import RateLimited, ToolError


class ContextOverflow(ToolError):
    """The prompt is too long for the model. A shorter one may work."""


class FaultyAnswer(ToolError):
    """The server took the request and spoilt the answer. That is worth another try or two, which are paid for."""


class EmptyAnswer(FaultyAnswer):
    pass


class ModelUnusable(ToolError):
    """No request will work until someone acts: a wrong key, no credit, no such model."""


class PromptRefused(ToolError):
    """The server does not take the request as it is."""


class OutputModeRefused(PromptRefused):
    """The server does not support this way of asking for JSON."""


class FormatRefused(PromptRefused):
    """The model does not take the request, or its tools, on this route. It may in the `other_format`."""

    def __init__(self, said: str, other_format: Literal["responses", "text"]) -> None:
        super().__init__(f'{said}. Set llm.tool_format to "{other_format}"')
        self.other_format = other_format


class HintsRefused(PromptRefused):
    def __init__(self, said: str, fields: set[str]) -> None:
        super().__init__(said)
        self.fields = fields


# Fields that a request works without.
_HINTS = {"cache_control", "prompt_cache_options", "tool_choice"}
_UNKNOWN_FIELD = (
    r"(?:unknown|unrecognized|unexpected|unsupported|extra|additional) (?:\w+ )?(?:field|param|arg|propert|input)"
)
_NO_TOOLS = (
    r"requires --jinja|--enable-auto-tool-choice|not support (?:tool|function)|endpoints found that support tool"
    r"|\b(?:tools|tool use|tool calling|function calling)\W{1,3}(?:is |are )?(?:not (?:supported|enabled)|unsupported)"
    r"|unsupported param(?:eter)?\W{1,4}tools\b"
)
_OVERFLOW = (
    *("context_length_exceeded", "maximum context length", "exceeds the context window", "prompt is too long"),
    *("input token count", "exceed_context_size_error", "exceeds the context length", "maximum model length"),
    *("longer than the context length", "context size has been exceeded", "request too large"),
)
_BILLING = (
    *("insufficient_quota", "credit_balance_exhausted", "spend_limit", "usage_limit_exceeded", "billing_error"),
    *("credit balance is too low", "specified api usage limits"),
)
_BAD_KEY = ("api key not valid", "api_key_invalid", "pass a valid api key")
_OUTPUT_MODE = ("response_format", "json_schema", "json_object", "output_config", "schema", "structured", "format")


def overflow(endpoint: Endpoint, detail: str = "") -> ContextOverflow:
    cure = "Use a model with a larger window, or set llm.context_window to its real size"
    return ContextOverflow(f"the prompt does not fit the context window of {endpoint.label}{detail}. {cure}")


def wrong_form(endpoint: Endpoint, problem: ValueError) -> ToolError:
    cure = "Use a model that supports structured output"
    return ToolError(f"{endpoint.label} twice gave an answer in the wrong form: {problem}. {cure}")


def classify(endpoint: Endpoint, answer: http.HttpAnswer, sent: Collection[str] = ()) -> ToolError:
    """Branch on the status first, and on wording only where providers give nothing better. `sent` names the fields."""
    error = _error_of(answer)
    status, code = answer.status, error.get("code")
    if status < 300:  # The Responses API, and some gateways, put a failure inside a 200.
        status = code if isinstance(code, int) else 429 if code == "rate_limit_exceeded" else status
    # A failed response repeats the request's tools and schema, whose words are no sign of anything.
    words = (json.dumps(error) if answer.status < 300 and error else answer.text).lower()
    quoted = " ".join(str(error.get("message") or answer.text).split()).rstrip(".") or "an empty body"
    said = f"{endpoint.label} answered {status} ({quoted})"

    if status in (400, 422) and "anthropic-workspace-id" in words:
        cure = "Set llm.workspace_id, or ANTHROPIC_WORKSPACE_ID, to the id (wrkspc_...) of a workspace of this key"
        return ModelUnusable(f"{said}. {cure}")
    if status == 402 or (status in (400, 403, 429) and any(sign in words for sign in _BILLING)):
        return ModelUnusable(f"{said}. The account is out of quota or credit: check its billing, or use another key")
    if status in (401, 403) or any(sign in words for sign in _BAD_KEY):
        return ModelUnusable(f"{said}. The API key is missing or was refused. {endpoint.key_hint}")
    # Gemini's limit on tokens for each minute speaks of the input token count too.
    if status == 413 or ("retrydelay" not in words and any(sign in words for sign in _OVERFLOW)):
        return overflow(endpoint, f" ({quoted})")
    wants_responses = error.get("param") == "reasoning_effort" or code == "OperationNotSupported"
    if status >= 400 and (wants_responses or ("v1/responses" in quoted and "messages" in sent)):
        return FormatRefused(said, "responses")
    if status >= 400 and "tools" in sent and re.search(_NO_TOOLS, words):
        return FormatRefused(said, "text")
    # Older builds of llama.cpp refuse a field with a 500.
    is_refused = status in (400, 422) or (status == 500 and "unsupported param" in words)
    if is_refused and (hints := _HINTS.intersection(sent)):
        if named := {hint for hint in hints if hint in words}:
            return HintsRefused(said, named)
        if re.search(_UNKNOWN_FIELD, words):
            return HintsRefused(said, hints)
    if status in (404, 405) or 300 <= status < 400:
        return ModelUnusable(f"{said}. Check the name in AGENT_REACH_MODEL and the address in AGENT_REACH_BASE_URL")
    if status in (400, 422, 500, 501) and "content_filter" not in words and any(s in words for s in _OUTPUT_MODE[:4]):
        return OutputModeRefused(said)
    if answer.status < 300 and code == "server_error":
        return FaultyAnswer(f"{said}. The provider is failing: try again later, or set llm.fallback", retryable=True)
    if status < 300 and code:
        return ToolError(
            f"{endpoint.label} failed to answer ({code}: {quoted}). Use another model, or set llm.fallback"
        )
    if status < 300:
        cure = "Check that AGENT_REACH_BASE_URL is this provider's API, or try again later"
        return ToolError(f"{said}, which is no completion. {cure}", retryable=not answer.body.strip())
    if http.is_temporary(status):
        cause = "It is limiting the request rate" if status == 429 else "The provider is failing"
        return (RateLimited if status == 429 else ToolError)(
            f"{said}. {cause}: try again later, or set llm.fallback to a second model",
            retryable=answer.headers.get("x-should-retry") != "false",
            retry_after=_pause(answer, error),
        )
    if "content_filter" in words:
        return ToolError(f"{said}. Its content filter refused the prompt: use another model, or relax the filter")
    kind = OutputModeRefused if any(sign in words for sign in _OUTPUT_MODE) else PromptRefused
    return kind(f"{said}. Check the llm settings against what this model accepts")


def _pause(answer: http.HttpAnswer, error: dict[str, Any]) -> float | None:
    """Azure names it in a header of its own, and Gemini in the body."""
    with suppress(KeyError, ValueError):
        return max(0.0, float(answer.headers["retry-after-ms"]) / 1000)
    if delay := re.search(r'"retryDelay": "(\d+(?:\.\d+)?)s"', json.dumps(error)):
        return float(delay[1])
    return http.retry_after(answer.headers)


def _error_of(answer: http.HttpAnswer) -> dict[str, Any]:
    try:
        body = json.loads(answer.body)
    except (ValueError, RecursionError):
        return {}
    body = body[0] if isinstance(body, list) and body else body  # Gemini wraps its errors in an array.
    error = body.get("error", body) if isinstance(body, dict) else body
    return error if isinstance(error, dict) else {"message": error}
