"""Who is let in: a caller with the token, or a browser with a session that has not ended."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from reach_ci.server.server_token import ServerToken
from reach_ci.server.sessions import COOKIE, Credentials
from reach_ci.server.throttle import Throttle
from reach_ci.store import ended_sessions
from reach_ci.store.database import Store


class Doorkeeper:
    """Sessions that were signed out are in the store, so that they end for every process and machine."""

    def __init__(self, token: ServerToken, open_store: Callable[[], AbstractContextManager[Store]]) -> None:
        self.token = token
        self.throttle = Throttle()
        self._open_store = open_store

    async def has_bearer(self, request: Request, credentials: Credentials) -> bool:
        scheme, _, given = request.headers.get("authorization", "").strip().partition(" ")
        return scheme.lower() == "bearer" and await self.throttle.is_token(
            given.encode("latin-1"), credentials, request
        )

    def has_session(self, request: Request, credentials: Credentials) -> bool:
        if not (session := credentials.session(request.cookies.get(COOKIE, ""))):
            return False
        with self._open_store() as store:
            return not ended_sessions.has(store, session.id)

    async def knows(self, request: Request, credentials: Credentials) -> bool:
        return await self.has_bearer(request, credentials) or await run_in_threadpool(
            self.has_session, request, credentials
        )

    def form_key(self, request: Request) -> str:
        """Empty if the server has no token."""
        credentials = self.token.current()
        return credentials.form_key(credentials.session(request.cookies.get(COOKIE, ""))) if credentials else ""

    def end_session(self, request: Request, credentials: Credentials) -> None:
        if session := credentials.session(request.cookies.get(COOKIE, "")):
            with self._open_store() as store:
                ended_sessions.add(store, session.id, session.expires)
