"""Locks that work across machines: rows that their holder renews.

PostgreSQL's advisory locks would all be let go by a restart, while their holders work on.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, Protocol

from reach_ci.core.deadline import Deadline
from reach_ci.store.connection import Connection, Server
from reach_ci.store.errors import LockLost, StoreError
from reach_ci.store.locks import Locks

LEASE_SECONDS = 12
# After an outage, healthy processes get this long to be heard again.
RECOVERY_SECONDS = 6

_RENEW_SECONDS = 1
_RELEASE_SECONDS = 2
_EXPIRED = f"GREATEST(lease.renewed, pg_postmaster_start_time()) < now() - interval '{LEASE_SECONDS} s'"
_TAKE = (
    "INSERT INTO lease (name, token, renewed) VALUES (?, ?, now())"
    " ON CONFLICT (name) DO UPDATE SET token = excluded.token, renewed = excluded.renewed"
    f" WHERE lease.token = excluded.token OR (? AND {_EXPIRED}) RETURNING 1"
)


class _Database(Protocol):
    label: str
    server: Server

    def query(self, statement: str, *values: object) -> list[Any]: ...

    def repeatable(self, statement: str, *values: object, patience: float | None = None) -> list[Any]: ...


class _Held(NamedTuple):
    token: str
    guards: Deadline | None


class Leases(Locks):
    outlives_holder = LEASE_SECONDS

    def __init__(self, store: _Database) -> None:
        super().__init__(None)
        self._store = store
        self._held: dict[str, _Held] = {}
        self._heard_at = 0.0
        self._mutex = threading.Lock()
        self._closed = threading.Event()
        self._renewer: threading.Thread | None = None

    @contextmanager
    def hold(
        self,
        name: str,
        deadline: Deadline,
        on_wait: Callable[[], None] | None = None,
        *,
        tidy: bool = False,
        guards: Deadline | None = None,
    ) -> Iterator[None]:
        token = os.urandom(8).hex()
        while name in self._held or not self._store.repeatable(_TAKE, name, token, self._may_judge):
            on_wait = on_wait and on_wait()
            deadline.sleep(0.02 if name in self._held else 0.1)
        with self._mutex:
            if not self._held:
                self._heard_at = time.monotonic()
            self._held[name] = _Held(token, guards)
            if not self._renewer:
                self._renewer = threading.Thread(target=self._renew, daemon=True)
                self._renewer.start()
        try:
            yield
        finally:
            with self._mutex:
                del self._held[name]
            with suppress(StoreError):  # Then it runs out.
                self._store.repeatable("DELETE FROM lease WHERE token = ?", token, patience=_RELEASE_SECONDS)

    def confirm(self, name: str) -> None:
        """Nobody can then take it before the transaction ends, but it can still be renewed."""
        if not self._store.query("SELECT 1 FROM lease WHERE token = ? FOR KEY SHARE", self._held[name].token):
            raise LockLost(
                f"this process was out of touch with {self._store.label} for over {LEASE_SECONDS} s and lost its run;"
                " `agent-reach history list` shows what became of it"
            )

    def is_held(self, name: str) -> bool:
        live = f"SELECT 1 FROM lease WHERE name = ? AND NOT (? AND {_EXPIRED})"
        return name in self._held or bool(self._store.repeatable(live, name, self._may_judge))

    @property
    def silent_for(self) -> float:
        """How long our leases may have been running out. While the server says that it is down, they do not."""
        return time.monotonic() - max(self._heard_at, self._store.server.refused_at) if self._held else 0.0

    @property
    def _may_judge(self) -> bool:
        return time.monotonic() - self._store.server.missed_at > RECOVERY_SECONDS

    def close(self) -> None:
        self._closed.set()

    def _renew(self) -> None:
        connection = Connection(self._store.server)  # Its own, since the others may all be busy.
        while not self._closed.wait(_RENEW_SECONDS):
            with self._mutex:
                held = dict(self._held)
            if not held:
                continue
            asked_at = time.monotonic()
            try:
                update = "UPDATE lease SET renewed = now() WHERE token = ANY(?) RETURNING token"
                renewed = {row[0] for row in connection.repeatable(update, [[each.token for each in held.values()]])}
            except StoreError:
                continue
            self._heard_at = asked_at
            for name, each in held.items():
                if each.token not in renewed and each.guards and self._held.get(name) is each:
                    each.guards.cancel("the loss of its lock")
        connection.close()
