"""Messages from the moment that they are composed until they are sent or refused.

This is the one place where a secret is stored: an unsent message's target. It is erased when the message ends.
"""

import json
import time
from collections.abc import Collection, Sequence
from typing import Any, Literal, NamedTuple

from peewee import SQL

from reach_ci.store.database import Store

Status = Literal["queued", "sent", "failed"]


class Message(NamedTuple):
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


def _messages(store: Store, condition: Any, limit: int | None = None) -> list[Message]:
    with store.reading():
        rows = store.message.select().where(condition).order_by(store.message.id).limit(limit)
        return [Message(**row | {"parts": json.loads(row["parts"])}) for row in rows]


def add(store: Store, run_id: str, address: str, label: str, target: str, parts: Sequence[str]) -> None:
    values = {"run": run_id, "address": address, "label": label, "target": target, "parts": json.dumps(parts)}
    with store.writing():
        store.message.insert(status="queued", created=time.time(), tried=0, attempts=0, detail="", **values).execute()


def waiting_addresses(store: Store) -> list[str]:
    with store.reading():
        rows = store.message.select(store.message.address).where(store.message.status == "queued").distinct()
        return [row["address"] for row in rows]


def oldest(store: Store, address: str) -> Message | None:
    return next(
        iter(_messages(store, (store.message.status == "queued") & (store.message.address == address), 1)), None
    )


def of_runs(store: Store, run_ids: Collection[str]) -> list[Message]:
    return _messages(store, store.message.run.in_(list(run_ids)))


def undelivered(store: Store) -> list[Message]:
    """What is waiting, and what was refused by a destination that has taken nothing since."""
    message = store.message
    with store.reading():
        sent = message.select(message.address, SQL("MAX(id) AS last")).where(message.status == "sent")
        last_sent = {row["address"]: row["last"] for row in sent.group_by(message.address)}
    found = _messages(store, message.status.in_(["queued", "failed"]))
    return [each for each in found if each.status == "queued" or each.id > last_sent.get(each.address, 0)]


def note_progress(store: Store, message: Message, parts: Sequence[str], problem: str = "") -> None:
    failure = {"tried": time.time(), "attempts": message.attempts + 1, "detail": problem} if problem else {}
    with store.writing():
        store.message.update(parts=json.dumps(parts), **failure).where(store.message.id == message.id).execute()


def end(store: Store, message: Message, status: Status, detail: str = "") -> None:
    with store.writing():
        changes = {"status": status, "detail": detail, "tried": time.time(), "target": "", "parts": "[]"}
        store.message.update(**changes).where(store.message.id == message.id).execute()
