"""Notice that the timetable's files have changed, and read them again."""

import math
import time
from collections.abc import Callable

from reach_ci.core.errors import ReachError, UsageError
from reach_ci.core.events import Say
from reach_ci.scheduler.timetable import Contents, Timetable, read_all

# The cure for a fault may lie in a file that is not watched, such as a recipe.
_RETRY_SECONDS = 30


class Reloader:
    def __init__(self, timetable: Timetable, load: Callable[[], Timetable], say: Say) -> None:
        self._load = load
        self._say = say
        self._store = _store_of(timetable)
        self._tried = self._seen = timetable.contents | timetable.dotenvs
        self._retry_at = math.inf
        self._complaint = ""

    def poll(self, *, asked: bool) -> Timetable | None:
        """A sound new timetable. An edit counts once two polls in a row have seen it, so half a file does not."""
        before, self._seen = self._seen, self._read()
        is_edited = self._seen == before != self._tried
        if not (asked or is_edited or time.monotonic() > self._retry_at):
            return None
        self._tried = self._seen
        try:
            timetable = self._load()
            if _store_of(timetable) != self._store:
                raise UsageError(".env now names another store; restart the scheduler to use it")
        except (ReachError, OSError) as error:
            if asked or is_edited or str(error) != self._complaint:
                self._say("ERROR", f"The timetable was not reloaded, and the old one goes on:\n{error}")
            self._complaint, self._retry_at = str(error), time.monotonic() + _RETRY_SECONDS
            return None
        self._tried = self._seen = timetable.contents | timetable.dotenvs
        self._complaint, self._retry_at = "", math.inf
        return timetable

    def _read(self) -> Contents:
        try:
            return read_all(self._seen)
        except ReachError:
            return dict.fromkeys(self._seen, b"unreadable")


def _store_of(timetable: Timetable) -> object:
    environment = timetable.settings.environment
    return environment.home, environment.get("AGENT_REACH_DATABASE_URL")
