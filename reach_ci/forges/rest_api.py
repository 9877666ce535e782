"""What talking to any forge involves: paging, rate limits, and never sending a write twice.

The client libraries would repeat a POST after a 5xx and sleep without bound, so their own retries are off.
"""

import json
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import count, islice
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from reach_ci.core import http
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ToolError
from reach_ci.core.events import Say
from reach_ci.core.retry import OUTAGE_PATIENCE, retry
from reach_ci.forges.discussion import Discussion, ours
from reach_ci.forges.merge_request import MergeRequest
from reach_ci.forges.protocol import AccessRefused, ContentRefused, ForgeError, Throttled

T = TypeVar("T")

REQUEST_SECONDS = 15
_RETRIES = 8
_PAGE_LIMIT = 1000

Exchange = Callable[[str, str, dict[str, int], Any], http.HttpAnswer]


class Api:
    """`exchange(method, path, query, body)` makes one request. `cure` says what the token needs."""

    def __init__(
        self, name: str, cure: str, exchange: Exchange, request: MergeRequest, deadline: Deadline, say: Say
    ) -> None:
        self.name = name
        self.deadline = deadline
        self._cure = cure
        self._exchange = exchange
        self._request = request
        self._say = say

    @cached_property
    def ca_bundle(self) -> str:
        """The runner's CA file may hold no public roots, or be meant for a proxy alone, so it is added to ours."""
        if not os.path.isfile(self._request.ca_file):
            return http.trusted_roots()
        self._bundle = tempfile.NamedTemporaryFile(suffix=".pem", buffering=0)  # noqa: SIM115 - lives as long as we do
        self._bundle.write(
            b"\n".join(Path(name).read_bytes() for name in (self._request.ca_file, http.trusted_roots()))
        )
        return self._bundle.name

    def get(self, path: str, kind: type[T]) -> T:
        return self.decode(self.send("GET", path), kind)

    def pages(self, path: str, kind: type[T], most: int | None = None) -> list[T]:
        items = (item for answer in self.answers(path) for item in self.decode(answer, list[kind]))  # type: ignore[valid-type]
        return list(islice(items, most))

    def answers(self, path: str) -> Iterator[http.HttpAnswer]:
        """A page can be short although more follow, so only the headers say where a list ends."""
        for page in count(1):
            answer = self.send("GET", path, query={"per_page": 100, "page": page})
            yield answer
            if not (answer.headers.get("X-Next-Page") or 'rel="next"' in answer.headers.get("Link", "")):
                break
            if page == _PAGE_LIMIT:
                raise ForgeError(f"{self.name}'s list at {path} is longer than the limit of {page:,} pages")

    def decode(self, answer: http.HttpAnswer, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(answer.body, type=kind, strict=False)
        except msgspec.DecodeError as error:
            raise ForgeError(f"{self._request.api_url} does not answer as {self.name} does ({error})") from None

    def send(self, method: str, path: str, body: Any = None, query: dict[str, int] | None = None) -> http.HttpAnswer:
        """For requests that do no harm when repeated."""
        return self.retried(lambda: self.once(method, path, body, query))

    def create(self, path: str, body: Any, text: str, existing: Callable[[], Iterable[Discussion]]) -> None:
        """POST a comment that reads `text`. After a timeout or a 5xx it may exist, so it is looked for first."""
        marker = text.partition("\n")[0]
        may_exist = False

        def attempt() -> None:
            nonlocal may_exist
            if may_exist and any(comment.body.startswith(marker) for comment in ours(existing())):
                return
            try:
                self.once("POST", path, body)
            except ForgeError as error:
                may_exist = may_exist or not 400 <= error.status < 500 or error.status == 408
                raise

        self.retried(attempt)

    def probe(self, path: str, refusals: tuple[int, ...] = (401, 403)) -> None:
        """POST nothing. Permission is checked before content, so this tells the one and can create nothing."""
        try:
            self.send("POST", path, {})
        except ForgeError as error:
            if isinstance(error, AccessRefused) and error.status in refusals:
                raise

    def refusal(self, what: str) -> AccessRefused:
        return AccessRefused(f"cannot comment on {self._request.label}: {what}. {self._cure}")

    def retried(self, attempt: Callable[[], T]) -> T:
        def announce(error: ToolError, pause: float) -> None:
            self._say("WARNING", f"Asking again in {pause:.3g} s: {error}")

        return retry(attempt, self.deadline, retries=_RETRIES, patience=OUTAGE_PATIENCE, on_retry=announce)

    def once(self, method: str, path: str, body: Any = None, query: dict[str, int] | None = None) -> http.HttpAnswer:
        return self.judged(lambda: self._exchange(method, path, query or {}, body))

    def plainly(self, method: str, url: str, headers: Mapping[str, str], **options: Any) -> http.HttpAnswer:
        """One request with no SDK, which follows no redirect. `options` go to `http.send`."""
        try:
            return http.send(
                method,
                url,
                self.deadline,
                headers=headers,
                roots=self.ca_bundle,
                silence=REQUEST_SECONDS,
                auth=lambda request: request,  # Otherwise ~/.netrc adds its own.
                allow_redirects=False,
                **options,
            )
        except ToolError as error:
            self.deadline.check()
            raise ForgeError(str(error), retryable=error.retryable) from None

    def judged(self, exchange: Callable[[], http.HttpAnswer]) -> http.HttpAnswer:
        """The answer if it is a success, and otherwise the error that it stands for."""
        try:
            answer = self.deadline.wait_for(exchange)
        except OSError as error:  # As every error of `requests` is.
            failure = http.connection_failure(error, self._request.api_url)
            raise ForgeError(str(failure), retryable=failure.retryable) from None
        if answer.status >= 300:
            refusal = self._failure(answer)
            refusal.status = answer.status
            raise refusal
        return answer

    def _failure(self, answer: http.HttpAnswer) -> ForgeError:
        said = f"{self.name} answered {answer.status} ({_message(answer)})"
        is_limit = "rate limit" in said.lower() or "too quickly" in said or "Retry-After" in answer.headers
        if answer.status == 429 or (answer.status in (403, 422) and is_limit):
            return Throttled(f"{said}; run the job again later", retryable=True, retry_after=_pause(answer.headers))
        if answer.status == 401:
            return self.refusal(f"{said}, so the token is wrong or has expired")
        if answer.status in (403, 404):  # A project that the token cannot see is "not found".
            return self.refusal(said)
        if answer.status in (400, 422):
            return ContentRefused(said)
        if answer.status < 400:
            return ForgeError(f"{said}, a redirect; use the address that it redirects to")
        retryable = http.is_temporary(answer.status) or answer.status == 409
        return ForgeError(
            f"{said}; run the job again later", retryable=retryable, retry_after=http.retry_after(answer.headers)
        )


def _message(answer: http.HttpAnswer) -> str:
    try:
        body = json.loads(answer.body)
        words = [str(body[key]) for key in ("message", "error", "error_description", "errors") if body.get(key)]
    except (ValueError, AttributeError):
        words = [] if answer.body.lstrip()[:1] == b"<" else answer.text.strip().split("\n")[:1]
    return " ".join(words) or "no reason given"


def _pause(headers: Mapping[str, str]) -> float:
    if (asked := http.retry_after(headers)) is not None:
        return asked
    exhausted = headers.get("X-RateLimit-Remaining") == "0"
    reset = headers.get("RateLimit-Reset") or (headers.get("X-RateLimit-Reset", "") if exhausted else "")
    return max(1.0, int(reset) - time.time() + 1) if reset.isdecimal() else 60.0
