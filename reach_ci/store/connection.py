"""One connection to PostgreSQL, which comes back after an outage and applies each transaction exactly once."""

import math
import os
import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeVar

import psycopg
from psycopg.adapt import Loader
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from reach_ci.core.errors import UsageError
from reach_ci.store.address import HOW_TO_WRITE_IT, VARIABLE, Address
from reach_ci.store.errors import StoreError

T = TypeVar("T")

# Without these, a connection whose other end has vanished would wait for a quarter of an hour.
_DEFAULTS = {
    "connect_timeout": 3,
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "application_name": "reach-ci",
}
_PAUSE_SECONDS = 0.25
_TURN_KEY = 0x7265616368  # "reach"
_WRONG_SETTINGS = ("authentication failed", "does not exist", "no password", "pg_hba", "permission denied", "invalid")
_SERVER_IS_DOWN = ("Connection refused", "No such file", "the database system is")


class Server:
    """What all connections of a store know of the other end. The times are monotonic."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self.has_answered = False
        self.password = ""
        self.missed_at = self.refused_at = -math.inf
        try:
            self.parameters: dict[str, Any] = _DEFAULTS | conninfo_to_dict(address.url) | {"client_encoding": "utf8"}
        except psycopg.Error:
            raise UsageError(f"the database's address cannot be read; {HOW_TO_WRITE_IT}") from None

    def connect(self) -> psycopg.Connection[Any]:
        try:
            db = psycopg.connect(
                autocommit=True, cursor_factory=psycopg.RawCursor, row_factory=_rows, **self.parameters
            )
        except psycopg.OperationalError as error:
            self.missed_at = time.monotonic()
            if any(sign in str(error) for sign in _SERVER_IS_DOWN):
                self.refused_at = self.missed_at
            elif not self.has_answered and any(sign in str(error) for sign in _WRONG_SETTINGS):
                raise self.explain(error, f"check {VARIABLE}") from None
            raise
        self.has_answered = True
        self.password = db.info.password  # Also if it came from PGPASSWORD or ~/.pgpass.
        db.adapters.register_loader("numeric", _Number)
        return db

    def explain(self, error: psycopg.Error, cure: str = "") -> StoreError:
        # Only the first line: the others may quote a row.
        why = " ".join((error.diag.message_primary or str(error).partition("\n")[0]).split())
        cures = {
            "53100": "give the database room",
            "25006": f"point {VARIABLE} at a server that takes writes",
            "42501": "let its user create and change tables there",
            "42P07": "give reach-ci a database of its own",
        }
        cure = cure or cures.get(error.sqlstate or "", "see the database's log")
        return StoreError(f"cannot use the store {self.address.label} ({why}); {cure}")


class Connection:
    """For one thread at a time. `give_up_at` is when to stop waiting for the server."""

    def __init__(self, server: Server) -> None:
        self.name = os.urandom(8).hex()
        self.transactions = 0
        self.give_up_at = 0.0
        self._server = server
        self._db: psycopg.Connection[Any] | None = None
        self._opening = ""
        self._log: list[tuple[str, Sequence[object], list[Any]]] = []

    def repeatable(self, statement: str, values: Sequence[object] = ()) -> list[Any]:
        """Outside a transaction: a statement that does no harm if it runs twice."""
        return self._patiently(lambda: self._execute(statement, values))

    def begin(self, *, alone: bool, with_receipt: bool = True) -> None:
        """The receipt is how we learn whether a commit took effect, if its answer was lost."""
        self.transactions += 1
        # A process that was cut off must not keep its rows locked.
        self._opening = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '10s'; "
        self._opening += f"SELECT pg_advisory_xact_lock({_TURN_KEY}); " if alone else ""
        self._opening += (
            f"INSERT INTO receipt (connection, number, used) VALUES ('{self.name}', {self.transactions}, now())"
            " ON CONFLICT (connection) DO UPDATE SET number = excluded.number, used = excluded.used"
            " WHERE receipt.number < excluded.number RETURNING 1"
            if with_receipt
            else "SELECT 1"
        )
        self._log = []

    def within(self, statement: str, values: Sequence[object]) -> list[Any]:
        def attempt() -> list[Any]:
            self._catch_up()
            return self._execute(statement, values)

        rows = self._patiently(attempt)
        self._log.append((statement, values, rows))
        return list(rows)

    def commit(self) -> None:
        def attempt() -> None:
            if self._status == TransactionStatus.INERROR:  # COMMIT would roll back, and say nothing.
                raise StoreError(f"a transaction on {self._server.address.label} failed; see the database's log")
            self._execute("COMMIT" if self._catch_up() else "ROLLBACK")

        if self._log:
            self._patiently(attempt)

    def reset(self) -> None:
        self._log = []
        if self._status == TransactionStatus.ACTIVE:
            self.close()
        elif self._status != TransactionStatus.IDLE:
            with suppress(psycopg.Error):
                self._execute("ROLLBACK")

    def close(self) -> None:
        if db := self._db:
            self._db = None
            db.close()

    @property
    def is_open(self) -> bool:
        return self._db is not None

    @property
    def _status(self) -> TransactionStatus:
        return TransactionStatus(self._db.pgconn.transaction_status) if self._db else TransactionStatus.IDLE

    def _catch_up(self) -> bool:
        """Open the transaction, and do again what a lost connection had done. False if that was committed after all."""
        if self._status != TransactionStatus.IDLE:
            return True
        if not self._execute(self._opening):
            return False
        for statement, values, rows in self._log:
            if self._execute(statement, values) != rows:  # The caller has already acted on the old answer.
                raise StoreError(f"{self._server.address.label} changed during an outage; try again")
        return True

    def _execute(self, statement: str, values: Sequence[object] = ()) -> list[Any]:
        self._db = self._db or self._server.connect()
        if values:
            cursor = self._db.execute(_numbered(statement), values)
        else:
            cursor = self._db.execute(statement, prepare=False)
            while cursor.nextset():
                pass
        return cursor.fetchall() if cursor.pgresult and cursor.pgresult.nfields else []

    def _patiently(self, attempt: Callable[[], T]) -> T:
        failures = 0
        while True:
            try:
                return attempt()
            except psycopg.Error as error:
                if self._db and not self._db.closed and not isinstance(error, psycopg.errors.DeadlockDetected):
                    raise self._server.explain(error) from None
                was_open = self.is_open
                self.close()
                # A connection may have broken long ago, so a new one always gets a try.
                if failures or not was_open:
                    if time.monotonic() >= self.give_up_at:
                        raise self._server.explain(error, f"check that it is running, and {VARIABLE}") from None
                    time.sleep(_PAUSE_SECONDS)
                failures += 1


@lru_cache(maxsize=512)
def _numbered(statement: str) -> str:
    numbers = iter(range(1, len(statement)))
    return re.sub(r"'[^']*'|\?", lambda match: f"${next(numbers)}" if match[0] == "?" else match[0], statement)


class _Number(Loader):
    """A sum of whole numbers, or an average, as SQLite gives it."""

    def load(self, data: Any) -> int | float:
        text = bytes(data)
        return int(text) if text.lstrip(b"-").isdigit() else float(text)


def _rows(cursor: Any) -> Callable[[Sequence[Any]], Any]:
    result = cursor.pgresult
    return _row_type(tuple(result.fname(column).decode() for column in range(result.nfields)) if result else ())


@lru_cache(maxsize=512)
def _row_type(names: tuple[str, ...]) -> type:
    class Row(tuple[Any, ...]):
        """Like `sqlite3.Row`, it is read by position or by name."""

        def keys(self) -> list[str]:
            return list(names)

        def __getitem__(self, key: Any) -> Any:
            return super().__getitem__(names.index(key) if isinstance(key, str) else key)

    return Row
