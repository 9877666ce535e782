"""The token, and the sessions that browsers get for it."""

import hashlib
import hmac
import os
import re
import time
from typing import NamedTuple

TOKEN_VARIABLE = "AGENT_REACH_SERVER_TOKEN"
COOKIE = "reach_session"
SESSION_SECONDS = 12 * 3600


class BrowserSession(NamedTuple):
    expires: int
    id: str


class Credentials:
    """A cookie is a session and its signature, so every process and machine with the token can check it."""

    def __init__(self, token: str) -> None:
        self._token = os.fsencode(token)
        # Slow to derive, so that a cookie in the wrong hands is of little help in guessing the token.
        self._key = hashlib.pbkdf2_hmac("sha256", self._token, b"reach-ci session", 200_000)

    def is_token(self, given: bytes) -> bool:
        return hmac.compare_digest(given.strip(), self._token)

    def new_cookie(self, now: float) -> str:
        return self._signed(f"{int(now) + SESSION_SECONDS}.{os.urandom(16).hex()}")

    def session(self, cookie: str) -> BrowserSession | None:
        """None unless this token signed it and it has not run out."""
        match = re.fullmatch(r"(([0-9]{1,12})\.([0-9a-f]{32}))\.[0-9a-f]{64}", cookie)
        if match and hmac.compare_digest(cookie, self._signed(match[1])) and int(match[2]) > time.time():
            return BrowserSession(int(match[2]), match[3])
        return None

    def form_key(self, session: BrowserSession | None) -> str:
        """What a page puts in its forms, and another site cannot know. One that a bearer asked for has no session."""
        return self._signed(f"form.{session.id if session else ''}").rpartition(".")[2]

    def _signed(self, text: str) -> str:
        return f"{text}.{hmac.new(self._key, text.encode(), 'sha256').hexdigest()}"
