"""What agents keep from one run to the next: facts that they saved, and lessons from their tasks."""

import time

from reach_ci.store.database import Store


def read(store: Store, book: str) -> dict[str, str]:
    """Newest first."""
    rows = store.query("SELECT name, text FROM note WHERE book = ? ORDER BY saved DESC", book)
    return {row[0]: row[1] for row in rows}


def write(store: Store, book: str, name: str, text: str) -> None:
    """Empty text forgets the note."""
    if not text:
        store.query("DELETE FROM note WHERE book = ? AND name = ?", book, name)
        return
    store.query(
        "INSERT INTO note (book, name, text, saved) VALUES (?, ?, ?, ?)"
        " ON CONFLICT (book, name) DO UPDATE SET text = excluded.text, saved = excluded.saved",
        *(book, name, text, time.time()),
    )
