"""Slows down the guessing of the token."""

import asyncio
from collections import Counter

from fastapi import Request

from reach_ci.server.answers import RequestRefused
from reach_ci.server.sessions import Credentials

PAUSE_SECONDS = 0.5
HELD_LIMIT = 20


class Throttle:
    """Each wrong token holds one of its address's places for a pause, even if its sender hangs up.

    With no place free, no token is looked at. So guessing in parallel gains little, while a client with an outdated
    token does not hold up its neighbours behind the same proxy.
    """

    def __init__(self, pause: float = PAUSE_SECONDS) -> None:
        self._pause = pause
        self._held: Counter[str] = Counter()

    async def is_token(self, given: bytes, credentials: Credentials, request: Request) -> bool:
        if not given.strip():
            return False
        address = request.client.host if request.client else ""
        if self._held[address] >= HELD_LIMIT:
            raise RequestRefused(429, "too many wrong tokens come from this address; try again later")
        if credentials.is_token(given):
            return True
        self._held[address] += 1
        try:
            await asyncio.sleep(self._pause)
        finally:
            self._held[address] -= 1
            if not self._held[address]:
                del self._held[address]
        return False
