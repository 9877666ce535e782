"""Read a provider's error: whether to retry, to stop, to shrink the prompt or to ask in another way."""

import json
from typing import Any, Literal

from reach_ci.config.models import Endpoint
from reach_ci.core import http
from reach_ci.core.errors import RateLimited, ToolError


class ContextOverflow(ToolError):
    """The prompt is too long for the model. A shorter one may work."""


class EmptyAnswer(ToolError):
    pass


class ModelUnusable(ToolError):
    """No request will work until someone acts: a wrong key, no credit, no such model."""


class OutputModeRefused(ToolError):
    """The server does not support this way of asking for JSON."""


class ToolsRefused(ToolError):
    """The model takes no tools on this route, but may in the `other_format`."""

    def __init__(self, said: str, other_format: Literal["responses", "text"]) -> None:
        super().__init__(f'{said}. Set llm.tool_format to "{other_format}"')
        self.other_format = other_format


_NO_TOOLS = ("does not support tools", "requires --jinja", "--enable-auto-tool-choice", "not support function calling")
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


def classify(endpoint: Endpoint, answer: http.HttpAnswer) -> ToolError:
    """Branch on the status first, and on wording only where providers give nothing better."""
    error = _error_of(answer)
    # Some gateways put the upstream's failure inside a 200.
    status = error["code"] if answer.status < 300 and isinstance(error.get("code"), int) else answer.status
    words = answer.text.lower()
    quoted = " ".join(str(error.get("message") or answer.text).split()).rstrip(".") or "an empty body"
    said = f"{endpoint.label} answered {status} ({quoted})"

    if status == 402 or (status in (400, 403, 429) and any(sign in words for sign in _BILLING)):
        return ModelUnusable(f"{said}. The account is out of quota or credit: check its billing, or use another key")
    if status in (401, 403) or any(sign in words for sign in _BAD_KEY):
        return ModelUnusable(f"{said}. The API key is missing or was refused. {endpoint.key_hint}")
    if status == 413 or any(sign in words for sign in _OVERFLOW):
        return overflow(endpoint, f" ({quoted})")
    if status >= 400 and (error.get("param") == "reasoning_effort" or "v1/responses" in quoted):
        return ToolsRefused(said, "responses")
    if status >= 400 and any(sign in words for sign in _NO_TOOLS):
        return ToolsRefused(said, "text")
    if status in (404, 405) or 300 <= status < 400:
        return ModelUnusable(f"{said}. Check the name in AGENT_REACH_MODEL and the address in AGENT_REACH_BASE_URL")
    if status in (400, 422, 500, 501) and "content_filter" not in words and any(s in words for s in _OUTPUT_MODE[:4]):
        return OutputModeRefused(said)
    if status < 300:
        cure = "Check that AGENT_REACH_BASE_URL is this provider's API, or try again later"
        return ToolError(f"{said}, which is no completion. {cure}", retryable=not answer.body.strip())
    if http.is_temporary(status):
        cause = "It is limiting the request rate" if status == 429 else "The provider is failing"
        return (RateLimited if status == 429 else ToolError)(
            f"{said}. {cause}: try again later, or set llm.fallback to a second model",
            retryable=answer.headers.get("x-should-retry") != "false",
            retry_after=http.retry_after(answer.headers),
        )
    if "content_filter" in words:
        return ToolError(f"{said}. Its content filter refused the prompt: use another model, or relax the filter")
    kind = OutputModeRefused if any(sign in words for sign in _OUTPUT_MODE) else ToolError
    return kind(f"{said}. Check the llm settings against what this model accepts")


def _error_of(answer: http.HttpAnswer) -> dict[str, Any]:
    try:
        body = json.loads(answer.body)
    except (ValueError, RecursionError):
        return {}
    body = body[0] if isinstance(body, list) and body else body  # Gemini wraps its errors in an array.
    error = body.get("error", body) if isinstance(body, dict) else body
    return error if isinstance(error, dict) else {"message": error}
