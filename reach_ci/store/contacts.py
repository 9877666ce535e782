"""How to reach a job's destinations while none of its runs is there to do it."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

from reach_ci.config.environment import Environment
from reach_ci.core.alert_records import Audience
from reach_ci.core.stored_json import from_json, to_json
from reach_ci.store.database import Store
from reach_ci.store.sealing import current_key, seal


class Contact(NamedTuple):
    """`sealed` has the destinations, with their secrets."""

    audiences: list[Audience]
    sealed: str


def put(store: Store, job: str, audiences: Sequence[Audience], targets: str, environment: Environment) -> None:
    """Sealing is slow, so it is done only when the destinations or the key have changed."""
    key = blake2b(current_key(store, environment)).digest()
    digest = blake2b(targets.encode(), key=key, digest_size=16).hexdigest()
    if not store.query("SELECT 1 FROM contact WHERE job = ? AND digest = ?", job, digest):
        store.query(
            "INSERT INTO contact VALUES (?, ?, ?, ?) ON CONFLICT (job) DO UPDATE"
            " SET audiences = excluded.audiences, digest = excluded.digest, sealed = excluded.sealed",
            *(job, to_json(audiences), digest, seal(targets, job, store, environment)),
        )


def find(store: Store, job: str) -> Contact | None:
    rows = store.query("SELECT audiences, sealed FROM contact WHERE job = ?", job)
    return Contact(from_json(rows[0][0], list[Audience]), rows[0][1]) if rows else None


def drop(store: Store, job: str) -> None:
    store.query("DELETE FROM contact WHERE job = ?", job)
