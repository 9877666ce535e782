"""Procrastinate's connection, made to wait out an outage. Left alone, its worker and its heartbeat end at the first."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Any, LiteralString, TypeVar

import psycopg
from procrastinate import PsycopgConnector
from procrastinate.connector import Notify
from procrastinate.exceptions import ConnectorException

from reach_ci.core.events import Say

T = TypeVar("T")

_PAUSE_SECONDS = 0.5
# Short, or the pool's growing pauses would keep us away long after the server is back.
_POOL_SECONDS = 2
_SLOW_SECONDS = 3


class PatientConnector(PsycopgConnector):
    """`troubled_at` is when the database was last away or slow, by the monotonic clock."""

    def __init__(self, parameters: dict[str, Any], say: Say) -> None:
        super().__init__(
            kwargs=parameters, min_size=1, max_size=2, timeout=_POOL_SECONDS, reconnect_timeout=_POOL_SECONDS
        )
        self.troubled_at = time.monotonic()  # It may have been away until just before this process started.
        self._is_away = False
        self._say = say

    async def open_async(self, pool: Any = None) -> None:
        """The pool gives up for good if the server goes away while it fills, so it is not waited for."""
        if not self._async_pool:
            self._async_pool = filling = await self._create_pool(self._pool_args)
            await filling.open(wait=False)

    async def execute_query_async(self, query: LiteralString, **arguments: Any) -> None:
        execute = super().execute_query_async
        try:
            await self._patiently(lambda: execute(query, **arguments))
        except ConnectorException as error:
            # Ending or retrying a job raises if that is done already: by a try whose answer was lost, or by others.
            if not isinstance(error.__cause__, psycopg.errors.RaiseException):
                raise

    async def execute_query_one_async(self, query: LiteralString, **arguments: Any) -> dict[str, Any]:
        execute: Callable[..., Awaitable[dict[str, Any]]] = super().execute_query_one_async
        return await self._patiently(lambda: execute(query, **arguments))

    async def execute_query_all_async(self, query: LiteralString, **arguments: Any) -> list[dict[str, Any]]:
        execute: Callable[..., Awaitable[list[dict[str, Any]]]] = super().execute_query_all_async
        return await self._patiently(lambda: execute(query, **arguments))

    async def listen_notify(self, on_notification: Notify, channels: Iterable[str]) -> None:
        channels = list(channels)
        while True:
            with suppress(ConnectorException):  # Meanwhile, polling finds the jobs.
                await super().listen_notify(on_notification, channels)
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _patiently(self, attempt: Callable[[], Awaitable[T]]) -> T:
        while True:
            asked_at = time.monotonic()
            try:
                answer = await attempt()
            except ConnectorException as error:
                if not isinstance(error.__cause__, psycopg.OperationalError | psycopg.errors.ReadOnlySqlTransaction):
                    raise
                if not self._is_away:
                    self._say("WARNING", "The database does not answer; waiting for it")
                self._is_away, self.troubled_at = True, time.monotonic()
                await asyncio.sleep(_PAUSE_SECONDS)
                continue
            if self._is_away or time.monotonic() - asked_at > _SLOW_SECONDS:
                self.troubled_at = time.monotonic()
            if self._is_away:
                self._say("INFO", "The database is back")
            self._is_away = False
            return answer
