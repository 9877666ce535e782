"""The token, and the sessions that browsers get for it."""

import hashlib
import hmac
import os
import re
import time

TOKEN_VARIABLE = "AGENT_REACH_SERVER_TOKEN"
COOKIE = "reach_session"
SESSION_SECONDS = 12 * 3600


class Credentials:
    """A session is its own end and a signature, so every process and machine with the token can check it."""

    def __init__(self, token: str) -> None:
        self._token = os.fsencode(token)
        # Slow to derive, so that a cookie in the wrong hands is of little help in guessing the token.
        self._key = hashlib.pbkdf2_hmac("sha256", self._token, b"reach-ci session", 200_000)

    def is_token(self, given: bytes) -> bool:
        return hmac.compare_digest(given.strip(), self._token)

    def is_bearer(self, authorization: str) -> bool:
        scheme, _, given = authorization.strip().partition(" ")
        return scheme.lower() == "bearer" and self.is_token(given.encode("latin-1"))

    def new_session(self, now: float) -> str:
        return self._signed(str(int(now) + SESSION_SECONDS))

    def is_session(self, cookie: str) -> bool:
        match = re.fullmatch(r"([0-9]{1,12})\.[0-9a-f]{64}", cookie)
        return bool(match and hmac.compare_digest(cookie, self._signed(match[1])) and int(match[1]) > time.time())

    def _signed(self, end: str) -> str:
        return f"{end}.{hmac.new(self._key, end.encode(), 'sha256').hexdigest()}"
