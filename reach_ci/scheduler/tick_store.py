"""Where a scheduler keeps its ticks: in the store or, while that cannot be written, in memory."""

import os
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from reach_ci.alerts.store_trouble import hand_back
from reach_ci.config.environment import Environment
from reach_ci.core.events import Say
from reach_ci.store import moving
from reach_ci.store.address import database_address
from reach_ci.store.database import Store
from reach_ci.store.errors import StoreError
from reach_ci.store.opening import open_store, readable_store

_SECONDS_BETWEEN_TRIES = 2


class TickStore:
    """Only a shared store can reach the workers, so nothing stands in for that. Runs keep their own state."""

    current: Store

    def __init__(self, environment: Environment, say: Say, warning: str) -> None:
        self._environment = environment
        self._say = say
        self._warning = warning
        self._real: Store | None = None
        self._tried_at = time.monotonic()
        try:
            self.current = self._real = open_store(environment)
        except StoreError as error:
            if database_address(environment):
                raise
            self._leave(error, ())

    @property
    def locks(self) -> Path | None:
        folder = self._environment.home / "locks"
        return folder if not self.current.is_shared and os.access(folder, os.W_OK) else None

    def fall_back(self, error: StoreError, own_runs: Collection[str]) -> bool:
        """False if there is nowhere to go."""
        if self.current.is_shared or self.current.is_in_memory:
            return False
        self._leave(error, own_runs)
        return True

    def _leave(self, error: StoreError, own_runs: Collection[str]) -> None:
        self._say("ERROR", f"{error}. {self._warning}")
        self.current, self._tried_at = Store(None), time.monotonic()
        if not (source := self._real or readable_store(self._environment)):
            return
        with suppress(StoreError):
            moving.put(self.current, "schedule", moving.rows(source, "schedule"))
            # Nobody would hear of the end of another scheduler's run.
            ticks = moving.rows(source, "tick", "status IN ('waiting', 'running')")
            moving.put(self.current, "tick", [row for row in ticks if row["run"] in (None, *own_runs)])
        source.close()
        self._real = None

    def go_back(self) -> bool:
        """Whether the store has just turned out to work again. It then has the ticks of the meantime."""
        if not self.current.is_in_memory or time.monotonic() - self._tried_at < _SECONDS_BETWEEN_TRIES:
            return False
        self._tried_at, memory, real = time.monotonic(), self.current, None
        try:
            real = open_store(self._environment)
            with real.transaction():
                for table in ("schedule", "tick"):
                    moving.put(real, table, moving.rows(memory, table))
            hand_back(real)
        except StoreError:
            if real:
                real.close()
            return False
        self.current = self._real = real
        memory.close()
        return True

    def close(self) -> None:
        self.current.close()
