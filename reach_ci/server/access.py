"""What every request passes first: where it comes from, who sends it, and a line in the log."""

import ipaddress
import logging
import re
import time
from collections.abc import Sequence

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reach_ci.redaction.redactor import Redactor
from reach_ci.server import dashboard
from reach_ci.server.answers import RequestRefused
from reach_ci.server.doorkeeper import Doorkeeper
from reach_ci.server.serve_options import Options
from reach_ci.server.sessions import TOKEN_VARIABLE
from reach_ci.store.errors import StoreError
from reach_ci.workers.perform import in_words

_HEADERS = {b"cache-control": b"no-store", b"x-content-type-options": b"nosniff", b"x-frame-options": b"DENY"}
_AUTHORITY = r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+?)\.?)(?::([0-9]{1,5}))?"

_log = logging.getLogger(__name__)


def is_loopback(name: str) -> bool:
    try:
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def split_authority(authority: str) -> tuple[str, str]:
    """The name and the port. Both are empty if it is malformed."""
    match = re.fullmatch(_AUTHORITY, authority.lower())
    return (match[1] or match[2], match[3] or "") if match else ("", "")


async def read_body(request: Request, limit: int) -> bytes:
    too_large = RequestRefused(413, f"the body is larger than the limit of {limit:,} bytes; send less")
    length = request.headers.get("content-length", "")
    if length.isdecimal() and int(length) > limit:
        raise too_large
    body = bytearray()
    try:
        async for block in request.stream():
            body += block
            if len(body) > limit:
                raise too_large
    except ClientDisconnect:
        raise RequestRefused(400, "the body was cut short") from None
    return bytes(body)


class Guard:
    def __init__(
        self, app: ASGIApp, options: Options, doorkeeper: Doorkeeper, redactor: Redactor, signed_paths: Sequence[str]
    ) -> None:
        """The routes at `signed_paths` check their callers themselves."""
        self._app = app
        self._options = options
        self._doorkeeper = doorkeeper
        self._redactor = redactor
        self._allowed = {split_authority(name)[0] for name in options.allow_host}
        self._open = (options.health_check_path, "/sign-in", "/sign-out", *signed_paths)
        self._polled = (options.health_check_path, "/metrics")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.monotonic(), 0

        async def sending(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, own = message["status"], dict(message["headers"])
                message["headers"] = [*message["headers"], *(each for each in _HEADERS.items() if each[0] not in own)]
            await send(message)

        try:
            await (await self._turn_away(Request(scope)) or self._app)(scope, receive, sending)
        except Exception as error:
            refusal = self._refusal_for(error)
            if not status:
                await refusal.response(scope, receive, sending)
        level = logging.DEBUG if status == 200 and scope["path"] in self._polled else logging.INFO
        # The route's pattern, never the path or the query, where a caller may have put a secret.
        route = getattr(scope.get("route"), "path", "-")
        client = scope["client"][0] if scope.get("client") else "-"
        _log.log(
            level, "%s %s %s %s %.0f ms", client, scope["method"], route, status, (time.monotonic() - started) * 1e3
        )
        return None

    def _refusal_for(self, error: Exception) -> RequestRefused:
        if isinstance(error, RequestRefused):
            return error
        _log.error("%s", in_words(error, self._redactor))
        if isinstance(error, StoreError):
            return RequestRefused(503, "the store cannot be used just now; the server's log says why")
        if _log.isEnabledFor(logging.DEBUG):
            import traceback

            _log.debug("%s", self._redactor.text(traceback.format_exc()))
        return RequestRefused(500, "a bug in reach-ci; the server's log has more")

    async def _turn_away(self, request: Request) -> Response | None:
        # Some health checkers send no Host, and no browser leaves it out.
        host = split_authority(request.headers.get("host", "localhost"))
        # A web page can point a name of its own at 127.0.0.1, and would then count as this server's.
        if self._options.is_loopback and not (is_loopback(host[0]) or host[0] in self._allowed):
            return RequestRefused(
                403, "this Host is foreign; use localhost, or start the server with --allow-host"
            ).response
        if not all(self._is_own(origin, host) for origin in request.headers.getlist("origin")):
            return RequestRefused(
                403, "this Origin is foreign; behind a proxy, start the server with --allow-host"
            ).response
        if request.scope["path"] in self._open or not (credentials := self._doorkeeper.token.current()):
            return None
        if await self._doorkeeper.has_bearer(request, credentials):
            return None
        # Here a session only reads. The forms, which another site could make a browser post, ask for their key too.
        if request.method in ("GET", "HEAD"):
            if await run_in_threadpool(self._doorkeeper.has_session, request, credentials):
                return None
            if "text/html" in request.headers.get("accept", ""):
                target = request.scope["raw_path"] + (b"?" + query if (query := request.scope["query_string"]) else b"")
                page = dashboard.sign_in_page(next_path=self._redactor.text(target.decode("latin-1")))
                page.headers["WWW-Authenticate"] = "Bearer"
                return page
        return RequestRefused(401, f"send the value of {TOKEN_VARIABLE} as Authorization: Bearer TOKEN").response

    def _is_own(self, origin: str, host: tuple[str, str]) -> bool:
        scheme, _, authority = origin.partition("://")
        name, port = split_authority(authority)
        is_same = name == host[0] or (is_loopback(name) and is_loopback(host[0]))
        return scheme in ("http", "https") and bool(name) and (name in self._allowed or (is_same and port == host[1]))
