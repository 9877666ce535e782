"""The token as it is now. One that stands in a `.env` follows the edits to that file."""

import logging
import os
from pathlib import Path

from reach_ci.config.environment import Environment
from reach_ci.config.project import Project
from reach_ci.core.errors import UsageError
from reach_ci.redaction.redactor import Redactor
from reach_ci.server.answers import RequestRefused
from reach_ci.server.sessions import TOKEN_VARIABLE, Credentials

SHORTEST = 16
HOW_TO_MAKE_ONE = "`openssl rand -hex 32` makes a good one"

_log = logging.getLogger(__name__)


def read_token(environment: Environment, name: str = TOKEN_VARIABLE) -> str:
    """Empty if none is set."""
    token = (environment.get(name) or "").strip()
    if token and environment.is_from_a_tracked_file(name):
        raise UsageError(f"{name} is in a .env that git tracks; set a new one in the environment")
    if 0 < len(token) < SHORTEST:
        raise UsageError(
            f"{name} is short enough to be guessed; give it at least {SHORTEST} characters ({HOW_TO_MAKE_ONE})"
        )
    return token


class ServerToken:
    """A server that has had a token is never open again: without a sound one, it refuses everybody."""

    def __init__(self, environment: Environment, redactor: Redactor, *, is_required: bool) -> None:
        self.is_required = is_required
        self._redactor = redactor
        folders = [] if environment.process.get(TOKEN_VARIABLE) else [*Project.at().folders, environment.home]
        self._files = [folder / ".env" for folder in folders]
        self._versions = list(map(_version, self._files))
        self._credentials = self._read()

    def current(self) -> Credentials | None:
        """None if the server needs no token."""
        if (versions := list(map(_version, self._files))) != self._versions:
            self._versions, self._credentials = versions, self._read()
        if self.is_required and not self._credentials:
            raise RequestRefused(503, f"{TOKEN_VARIABLE} was changed and cannot be used; the server's log says why")
        return self._credentials

    def _read(self) -> Credentials | None:
        try:
            token = read_token(Environment.of())
            if self.is_required and not token:
                raise UsageError(f"{TOKEN_VARIABLE} is no longer set; set it again, or restart the server")
        except UsageError as error:
            _log.error("Every caller is refused: %s", error)
            self.is_required = True
            return None
        self._redactor.add(token)
        self.is_required = bool(token)
        return Credentials(token) if token else None


def _version(file: Path) -> object:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns
