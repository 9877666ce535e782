"""One SQLite file in the home folder, which many processes share."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import peewee

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import ReachError, TimedOut
from reach_ci.store.locks import Locks
from reach_ci.store.migrations import MIGRATIONS

FILE_NAME = "store.db"

_WAIT_SECONDS = 60
# A power cut may lose the last commits, but never half of one. Erased secrets are overwritten.
_PRAGMAS = {"foreign_keys": 1, "synchronous": "normal", "secure_delete": 1}
_COLUMNS = {
    "run": "id recipe job status started finished title result",
    "step": "run number name status attempts seconds",
    "checkpoint": "job name value saved",
    "message": "id run address label status created tried attempts detail target parts",
}


class StoreError(ReachError):
    pass


class Store:
    """With no `home` it lives in memory, so that a run can still report when the disk cannot be written."""

    run: Any
    step: Any
    checkpoint: Any
    message: Any

    def __init__(self, home: Path | None) -> None:
        self.file = home / FILE_NAME if home else None
        self.locks = Locks(home / "locks" if home else None)
        self._lock = threading.RLock()
        self._db: Any = peewee.SqliteDatabase(
            str(self.file or ":memory:"),
            pragmas=_PRAGMAS,
            timeout=_WAIT_SECONDS,
            thread_safe=False,
            check_same_thread=False,
        )
        for name, columns in _COLUMNS.items():
            setattr(self, name, peewee.Table(name, columns.split()).bind(self._db))
        with self.reading():
            if home and self.file:
                home.mkdir(mode=0o700, parents=True, exist_ok=True)
                (home / "locks").mkdir(mode=0o700, exist_ok=True)
                os.close(os.open(self.file, os.O_RDWR | os.O_CREAT, 0o600))
                if self.file.stat().st_mode & 0o077:  # A CI cache restores files with its own modes.
                    self.file.chmod(0o600)
            if self.version != len(MIGRATIONS):
                self._migrate()

    @property
    def version(self) -> int:
        return int(self._db.pragma("user_version"))

    def _migrate(self) -> None:
        # Switching to WAL does not wait for other processes as a transaction does.
        with self.locks.hold("schema", Deadline(_WAIT_SECONDS)):
            if self.version > len(MIGRATIONS):
                raise StoreError(f"{self.file} was written by a later reach-ci; upgrade, or set AGENT_REACH_HOME")
            self._db.pragma("journal_mode", "wal")
            with self.writing():
                for statements in MIGRATIONS[self.version :]:
                    for statement in statements:
                        self._db.execute_sql(statement)
                self._db.pragma("user_version", len(MIGRATIONS))

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (peewee.PeeweeException, sqlite3.Error, OSError, TimedOut) as error:
            damaged = "malformed" in str(error) or "not a database" in str(error)
            cure = (
                "move it away to start afresh" if damaged else "give it room and write access, or set AGENT_REACH_HOME"
            )
            raise StoreError(
                f"cannot use the store {self.file} ({getattr(error, 'strerror', error)}); {cure}"
            ) from None

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction. It takes the write lock first, since a reader that upgrades is refused, not queued."""
        with self.reading(), self._db.atomic("IMMEDIATE"):
            yield

    def execute(self, statement: str, values: tuple[Any, ...]) -> None:
        """For a statement that is so frequent that building it each time would show."""
        with self.reading():
            self._db.execute_sql(statement, values)

    def forget_erased(self) -> None:
        """The log still holds the pages from before an erasure."""
        with self.reading():
            self._db.pragma("busy_timeout", 1000)
            self._db.execute_sql("PRAGMA wal_checkpoint(TRUNCATE)")
            self._db.pragma("busy_timeout", _WAIT_SECONDS * 1000)

    def check(self) -> str:
        with self.reading():
            return str(self._db.pragma("quick_check"))

    def close(self) -> None:
        self._db.close()
