"""One POST of JSON, and an answer that may hide an error."""

import io
import json
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ToolError
from reach_ci.delivery.channels import Refused, Unconfirmed

if TYPE_CHECKING:
    from reach_ci.core.http import HttpAnswer

_CHECK = "Check the destination's url, secret and keyword"


class _Body(io.BytesIO):
    """It is read only once there is a connection."""

    def __init__(self, data: bytes, going_out: Callable[[], None]) -> None:
        super().__init__(data)
        self._going_out = going_out

    def read(self, size: int | None = -1) -> bytes:
        if not self.tell():
            self._going_out()
        return super().read(size)


def post(
    url: str, body: bytes, deadline: Deadline, going_out: Callable[[], None], headers: Mapping[str, str] | None = None
) -> "HttpAnswer":
    """Any answer but a 2xx is raised, as temporary or final."""
    from reach_ci.core import http

    headers = {"Content-Type": "application/json; charset=utf-8", **(headers or {})}
    unsent = _Body(body, going_out)
    try:
        answer = http.send("POST", url, deadline, headers=headers, data=unsent, allow_redirects=False)
    except ToolError as error:
        if unsent.tell() == len(body):
            raise Unconfirmed(str(error)) from None
        raise
    finally:
        unsent.close()  # A thread that was left behind must not send it after all.
    if 200 <= answer.status < 300:
        return answer
    said = f"{http.host_of(url)} answered {answer.status} ({answer.text.strip() or 'an empty body'})"
    # Feishu throttles with a 400.
    if not (http.is_temporary(answer.status) or "too many request" in answer.text.lower()):
        raise Refused(f"{said}. {_CHECK}")
    # Discord and Telegram name the pause in the body.
    fields = _json_of(answer)
    pause = (fields["parameters"] if isinstance(fields.get("parameters"), dict) else fields).get("retry_after")
    pause = pause if isinstance(pause, int | float) and pause >= 0 else http.retry_after(answer.headers)
    raise ToolError(said, retryable=True, retry_after=pause)


def _json_of(answer: "HttpAnswer") -> dict[str, Any]:
    try:
        body = json.loads(answer.body)
    except (ValueError, RecursionError):
        return {}
    return body if isinstance(body, dict) else {}


def _not_an_answer(answer: "HttpAnswer") -> ToolError:
    """A proxy's page, say. The message may well go through later."""
    return ToolError(f"the answer does not say that the message was taken ({answer.text.strip() or 'it is empty'})")


def expect_ok(answer: "HttpAnswer") -> None:
    fields = _json_of(answer)
    if answer.text.strip() != "ok" and True not in (fields.get("ok"), fields.get("success")):
        is_error = fields.get("ok") is False or answer.text.strip().isidentifier()
        raise Refused(f"the service answered {answer.text.strip()}. {_CHECK}") if is_error else _not_an_answer(answer)


def expect_zero(*keys: str, temporary: Collection[int]) -> Callable[["HttpAnswer"], None]:
    """For services that answer 200 whatever happened, with a code under one of `keys`."""

    def judge(answer: "HttpAnswer") -> None:
        fields = _json_of(answer)
        code = next((fields[key] for key in keys if key in fields), None)
        said = f"the service answered code {code} ({fields.get('msg') or fields.get('errmsg')})"
        if not isinstance(code, int):
            raise _not_an_answer(answer)
        if code:
            raise (
                ToolError(said, retryable=True)
                if code in temporary or "too many request" in said.lower()
                else Refused(f"{said}. {_CHECK}")
            )

    return judge


def with_query(url: str, query: str) -> str:
    return f"{url}{'&' if '?' in url else '?'}{query}"
