"""When a process that stays, as the scheduler does, tries the outbox again."""

import time

from reach_ci.store.database import Store

_FIRST_PAUSE_SECONDS = 5
_LONGEST_PAUSE_SECONDS = 600


def due_addresses(store: Store) -> list[str]:
    """The pause doubles with each failure. A new message gets one too, since its own run is about to send it."""
    rows = store.query(
        "SELECT address, attempts, created, tried FROM message WHERE target != '' AND id IN"
        " (SELECT MIN(id) FROM message WHERE status = 'queued' GROUP BY address)"
    )
    return [address for address, attempts, *times in rows if time.time() - max(times) >= _pause(attempts)]


def _pause(attempts: int) -> int:
    return min(_FIRST_PAUSE_SECONDS << max(min(attempts, 20) - 1, 0), _LONGEST_PAUSE_SECONDS)
