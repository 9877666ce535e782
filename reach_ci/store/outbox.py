"""Messages from the moment that they are composed until their destination has accepted them.

This is the one place where a secret is stored: an unsent message's target. It is erased when the message ends.
"""

import json
import time
from collections.abc import Sequence
from typing import Literal, NamedTuple

from reach_ci.store import alerts
from reach_ci.store.database import Store

Status = Literal["queued", "sent", "failed"]

_FACTS = "id, run, job, audience, address, label, status, created, tried, attempts, refusals, doubts, detail, target"


class OutboxMessage(NamedTuple):
    """`address` is a hash that names the destination, and `audience` is the job's name for it.

    `doubts` counts the sends of its first unsent part that may have arrived.
    """

    id: int
    run: str
    job: str
    audience: str
    address: str
    label: str
    status: Status
    created: float
    tried: float
    attempts: int
    refusals: int
    doubts: int
    detail: str
    target: str

    @property
    def outcome(self) -> Status:
        """One that was refused waits too, but needs more than time."""
        return "failed" if self.status == "queued" and self.refusals else self.status


class Contents(NamedTuple):
    """`parts` are those still to send, composed from the `letter` for a destination of this `form`."""

    parts: list[str]
    letter: str = ""
    form: str = ""


def _messages(store: Store, condition: str, *values: object) -> list[OutboxMessage]:
    return [OutboxMessage(*row) for row in store.query(f"SELECT {_FACTS} FROM message WHERE {condition}", *values)]


def add(
    store: Store, run_id: str, job: str, audience: str, address: str, label: str, target: str, what: Contents
) -> None:
    store.query(
        "INSERT INTO message (run, job, audience, address, label, created, target, parts, letter, form,"
        " status, tried, attempts, detail) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'queued', 0, 0, '')",
        *(run_id, job, audience, address, label, time.time(), target, json.dumps(what.parts), what.letter, what.form),
    )


def contents(store: Store, message: OutboxMessage) -> Contents:
    rows = store.query("SELECT parts, letter, form FROM message WHERE id = ?", message.id)
    return next((Contents(json.loads(parts), letter, form) for parts, letter, form in rows), Contents([]))


def next_for(store: Store, address: str, after: int) -> OutboxMessage | None:
    condition = "status = 'queued' AND address = ? AND id > ? ORDER BY id LIMIT 1"
    return next(iter(_messages(store, condition, address, after)), None)


def waiting(store: Store) -> list[OutboxMessage]:
    return _messages(store, "status = 'queued' ORDER BY id")


def has_waiting(store: Store) -> bool:
    return bool(store.query("SELECT 1 FROM message WHERE status = 'queued' LIMIT 1"))


def waiting_from(store: Store, host: str) -> set[int]:
    rows = store.query(
        "SELECT message.id FROM message JOIN run ON run.id = message.run WHERE message.status = 'queued' AND host = ?",
        host,
    )
    return {row[0] for row in rows}


def of_run(store: Store, run_id: str) -> list[OutboxMessage]:
    return _messages(store, "run = ? ORDER BY id", run_id)


def readdress(store: Store, message: OutboxMessage, address: str, target: str) -> None:
    """A new address gets one copy, whatever the old one had. It is marked, since both may lead to the same people."""
    store.query(
        "UPDATE message SET doubts = CASE WHEN address = ? OR doubts = 0 THEN doubts ELSE 1 END, address = ?,"
        " target = ? WHERE id = ? AND status = 'queued'",
        *(address, address, target, message.id),
    )


def note_progress(store: Store, message: OutboxMessage, parts: Sequence[str], form: str) -> None:
    store.query("UPDATE message SET parts = ?, form = ?, doubts = 0 WHERE id = ?", json.dumps(parts), form, message.id)


def note_doubts(store: Store, message: OutboxMessage, doubts: int) -> None:
    store.query("UPDATE message SET doubts = ? WHERE id = ?", doubts, message.id)


def note_failure(store: Store, message: OutboxMessage, detail: str, *, was_refused: bool) -> None:
    store.query(
        "UPDATE message SET attempts = attempts + 1, refusals = refusals + ?, tried = ?, detail = ? WHERE id = ?",
        *(int(was_refused), time.time(), detail, message.id),
    )


def end(store: Store, message: OutboxMessage, status: Status, detail: str = "", *, has_told: bool = True) -> None:
    with store.transaction(alone=False):
        store.query(
            "UPDATE message SET status = ?, detail = ?, tried = ?, target = '', parts = '[]', letter = '' WHERE id = ?",
            *(status, detail, time.time(), message.id),
        )
        note = alerts.note_accepted if has_told else alerts.note_never_told
        note(store, message.run, message.audience, message.address)
