"""Messages from the moment that they are composed until they are sent or refused.

This is the one place where a secret is stored: an unsent message's target. It is erased when the message ends.
"""

import json
import time
from collections.abc import Sequence
from typing import Literal, NamedTuple

from reach_ci.store.database import Store

Status = Literal["queued", "sent", "failed"]


class OutboxMessage(NamedTuple):
    """`address` is a hash that names the destination. `parts` are those still to send."""

    id: int
    run: str
    address: str
    label: str
    status: Status
    created: float
    tried: float
    attempts: int
    detail: str
    target: str
    parts: list[str]


def _messages(store: Store, condition: str, *values: object) -> list[OutboxMessage]:
    rows = store.query(f"SELECT * FROM message WHERE {condition}", *values)
    return [OutboxMessage(**dict(row) | {"parts": json.loads(row["parts"])}) for row in rows]


def add(store: Store, run_id: str, address: str, label: str, target: str, parts: Sequence[str]) -> None:
    store.query(
        "INSERT INTO message (run, address, label, status, created, tried, attempts, detail, target, parts)"
        " VALUES (?, ?, ?, 'queued', ?, 0, 0, '', ?, ?)",
        *(run_id, address, label, time.time(), target, json.dumps(parts)),
    )


def waiting_addresses(store: Store) -> list[str]:
    return [row["address"] for row in store.query("SELECT DISTINCT address FROM message WHERE status = 'queued'")]


def oldest(store: Store, address: str) -> OutboxMessage | None:
    return next(iter(_messages(store, "status = 'queued' AND address = ? ORDER BY id LIMIT 1", address)), None)


def waiting(store: Store) -> list[OutboxMessage]:
    return _messages(store, "status = 'queued' ORDER BY id")


def of_run(store: Store, run_id: str) -> list[OutboxMessage]:
    return _messages(store, "run = ? ORDER BY id", run_id)


def refused(store: Store, since: float) -> list[OutboxMessage]:
    """What was refused by a destination that has taken nothing since."""
    later = "SELECT 1 FROM message AS later WHERE status = 'sent' AND address = message.address AND id > message.id"
    return _messages(store, f"status = 'failed' AND tried > ? AND NOT EXISTS ({later}) ORDER BY id", since)


def in_trouble(store: Store, since: float) -> list[list[OutboxMessage]]:
    """For each destination, the messages that wait and, apart from those, the ones that it has refused."""
    groups: dict[tuple[str, str], list[OutboxMessage]] = {}
    for message in waiting(store) + refused(store, since):
        groups.setdefault((message.address, message.status), []).append(message)
    return list(groups.values())


def note_progress(store: Store, message: OutboxMessage, parts: Sequence[str]) -> None:
    store.query("UPDATE message SET parts = ? WHERE id = ?", json.dumps(parts), message.id)


def note_failure(store: Store, message: OutboxMessage, detail: str) -> None:
    values = (time.time(), detail, message.id)
    store.query("UPDATE message SET attempts = attempts + 1, tried = ?, detail = ? WHERE id = ?", *values)


def end(store: Store, message: OutboxMessage, status: Status, detail: str = "") -> None:
    values = (status, detail, time.time(), message.id)
    store.query("UPDATE message SET status = ?, detail = ?, tried = ?, target = '', parts = '[]' WHERE id = ?", *values)
