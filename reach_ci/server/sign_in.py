"""A browser trades the token for a session."""

import re
import time
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from reach_ci.server import dashboard
from reach_ci.server.access import read_body
from reach_ci.server.doorkeeper import Doorkeeper
from reach_ci.server.sessions import COOKIE, SESSION_SECONDS

_FORM_LIMIT = 16 * 1024


def local_path(given: str) -> str:
    """Browsers read `//host` and `/\\host` as another site, and skip tabs and line breaks in between."""
    return given if re.fullmatch(r"/(?!/)[!-\[\]-~]*", given) and not given.startswith(("/sign-", "/actions/")) else "/"


async def read_form(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await read_body(request, _FORM_LIMIT)).decode(errors="replace")))


def router(doorkeeper: Doorkeeper) -> APIRouter:
    routes = APIRouter(include_in_schema=False)

    @routes.get("/sign-in")
    async def form(request: Request) -> Response:
        credentials = doorkeeper.token.current()
        if credentials and not await doorkeeper.knows(request, credentials):
            return dashboard.sign_in_page()
        return RedirectResponse("/", 303)

    @routes.post("/sign-in")
    async def sign_in(request: Request) -> Response:
        fields = await read_form(request)
        next_path = local_path(fields.get("next", "/"))
        response = RedirectResponse(next_path, 303)
        if not (credentials := doorkeeper.token.current()):
            return response
        if not await doorkeeper.throttle.is_token(fields.get("token", "").encode(), credentials, request):
            return dashboard.sign_in_page(next_path=next_path, refused=True)
        is_encrypted = request.scope["scheme"] == "https" or request.headers.get("origin", "").startswith("https:")
        # Lax, so that a link in a chat message opens its page.
        session = credentials.new_cookie(time.time())
        response.set_cookie(COOKIE, session, SESSION_SECONDS, secure=is_encrypted, httponly=True, samesite="lax")
        return response

    @routes.post("/sign-out")
    async def sign_out(request: Request) -> Response:
        if credentials := doorkeeper.token.current():
            await run_in_threadpool(doorkeeper.end_session, request, credentials)
        response = RedirectResponse("/", 303)
        response.delete_cookie(COOKIE, httponly=True)
        return response

    return routes
