"""What a form did, carried to the next page in a cookie, so that no link can put words there."""

from urllib.parse import quote, unquote

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from reach_ci.core.text import clip

_COOKIE = "reach_notice"
_LONGEST = 300  # Quoted, even emoji stay within a cookie's 4,096 bytes.


def with_notice(address: str, words: str) -> Response:
    response = RedirectResponse(address, 303)
    value = quote(clip(words, _LONGEST), safe="", errors="replace")
    response.set_cookie(_COOKIE, value, max_age=60, httponly=True, samesite="strict")
    return response


def notice_of(request: Request) -> str:
    return unquote(request.cookies.get(_COOKIE, ""))


def as_read(response: Response) -> None:
    response.delete_cookie(_COOKIE, httponly=True, samesite="strict")
