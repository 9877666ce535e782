"""One SQLite file in the home folder, which many processes share, or else PostgreSQL.

Queries are plain, portable SQL: every run opens the store, and importing a query builder costs a tenth of a short one.
"""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import TimedOut
from reach_ci.store.errors import StoreError
from reach_ci.store.locks import Locks
from reach_ci.store.migrations import MIGRATIONS

FILE_NAME = "store.db"
WAIT_SECONDS = 60

# A power cut may lose the last commits, but never half of one. Erased secrets are overwritten.
_PRAGMAS = "PRAGMA foreign_keys = 1; PRAGMA synchronous = normal; PRAGMA secure_delete = 1"


class Store:
    """With no `home` it lives in memory, so that a run can still report when the disk cannot be written.

    Threads may share it. One that is opened `as_it_lies` is only read, and needs no room on the disk.
    """

    is_shared = False

    def __init__(self, home: Path | None, *, as_it_lies: bool = False) -> None:
        self.file = home / FILE_NAME if home else None
        self.label = str(self.file)
        self.locks = Locks(home / "locks" if home else None)
        self.done_at: dict[str, float] = {}
        self._lock = threading.RLock()
        with self.explaining():
            if self.file and not as_it_lies:
                _make_private(self.file)
            address = f"{self.file.absolute().as_uri()}{'?immutable=1' * as_it_lies}" if self.file else ":memory:"
            self._db = sqlite3.connect(address, WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
            try:
                self._db.row_factory = sqlite3.Row
                # SQLite's own knows only ASCII.
                self._db.create_function("lower", 1, lambda text: text and text.lower(), deterministic=True)
                self._db.executescript(_PRAGMAS)
                if as_it_lies and self.version != len(MIGRATIONS):
                    raise StoreError(f"{self.file} has another schema")
                if self.version != len(MIGRATIONS):
                    self._migrate()
            except BaseException:
                self.close()
                raise

    @property
    def password(self) -> str:
        """That with which it was opened, if it has one."""
        return ""

    @property
    def is_in_memory(self) -> bool:
        return self.file is None and not self.is_shared

    @property
    def version(self) -> int:
        return int(self.query("PRAGMA user_version")[0][0])

    def _migrate(self) -> None:
        # Switching to WAL does not wait for other processes as a transaction does.
        with self.locks.hold("schema", Deadline(WAIT_SECONDS)):
            if self.version > len(MIGRATIONS):
                raise StoreError(f"{self.file} was written by a later reach-ci; upgrade, or set AGENT_REACH_HOME")
            self.query("PRAGMA journal_mode = wal")
            with self.transaction():
                for statements in MIGRATIONS[self.version :]:
                    for statement in statements:
                        self.query(statement) if isinstance(statement, str) else statement(self.query)
                self.query(f"PRAGMA user_version = {len(MIGRATIONS)}")

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turn any failure of the file or its locks into a `StoreError`."""
        try:
            yield
        except (sqlite3.Error, OSError, TimedOut) as error:
            damaged = any(sign in str(error) for sign in ("malformed", "not a database", "no such", "already exists"))
            cure = "move it away to start afresh" if damaged else "give it room and write access"
            why = getattr(error, "strerror", error)
            raise StoreError(f"cannot use the store {self.file} ({why}); {cure}, or set AGENT_REACH_HOME") from None

    def query(self, statement: str, *values: object) -> list[Any]:
        """Outside a transaction, the statement is one of its own."""
        safe = [as_unicode(each) if isinstance(each, str) else each for each in values]
        with self._lock, self.explaining():
            return self._db.execute(statement, safe).fetchall()

    @contextmanager
    def transaction(self, *, alone: bool = True) -> Iterator[None]:
        """Transactions that are `alone` take turns, so each may check and then write. An inner one joins the outer."""
        with self._lock, self.explaining():
            if self._db.in_transaction:
                yield
                return
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")  # A reader that upgrades is refused, not queued.
                yield

    def check(self) -> None:
        """Raise unless it is whole and can be written."""
        if (verdict := self.query("PRAGMA quick_check")[0][0]) != "ok":
            raise StoreError(f"{self.file} is damaged ({verdict.splitlines()[-1]}); move it away to start afresh")
        with self.transaction():
            self.query(f"PRAGMA user_version = {self.version}")  # Only a real write shows a full or read-only disk.

    def forget_erased(self) -> None:
        """The log still holds the pages from before an erasure. If it cannot be emptied now, a later close does it."""
        with self._lock, suppress(StoreError):
            self.query("PRAGMA busy_timeout = 1000")
            try:
                self.query("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                self.query(f"PRAGMA busy_timeout = {WAIT_SECONDS * 1000}")

    def close(self) -> None:
        with self._lock:
            self._db.close()


def as_unicode(text: str) -> str:
    """A file's name need not be UTF-8, and a database takes nothing else."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _make_private(file: Path) -> None:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    (file.parent / "locks").mkdir(mode=0o700, exist_ok=True)
    # Never an existing file: closing it would drop the locks of this process's other connections.
    with suppress(FileExistsError):
        os.close(os.open(file, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600))
    for path in (f"{file}{ending}" for ending in ("", "-wal", "-shm")):
        with suppress(FileNotFoundError):
            if os.stat(path).st_mode & 0o077:  # A CI cache restores files with its own modes.
                os.chmod(path, 0o600)
