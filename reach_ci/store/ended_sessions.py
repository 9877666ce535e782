"""The browser sessions that were signed out, until each would have run out anyway."""

import time

from reach_ci.store.database import Store


def add(store: Store, session_id: str, expires: float) -> None:
    with store.transaction():
        store.query("DELETE FROM ended_session WHERE expires < ?", time.time())
        store.query("INSERT INTO ended_session VALUES (?, ?) ON CONFLICT (id) DO NOTHING", session_id, expires)


def has(store: Store, session_id: str) -> bool:
    return bool(store.query("SELECT 1 FROM ended_session WHERE id = ?", session_id))
