"""When a process that stays, as the scheduler does, tries the outbox again."""

import time

from reach_ci.store.database import Store

_FIRST_PAUSE_SECONDS = 5
_LONGEST_PAUSE_SECONDS = 600


def due_addresses(store: Store) -> list[str]:
    """The pause is as long as the message had waited, so it doubles, however often other runs try in between.

    A new message gets one too, since its own run is about to send it.
    """
    rows = store.query(
        "SELECT address, created, tried FROM message WHERE target != '' AND id IN"
        " (SELECT MIN(id) FROM message WHERE status = 'queued' GROUP BY address)"
    )
    return [address for address, created, tried in rows if time.time() >= _next_try(created, tried)]


def _next_try(created: float, tried: float) -> float:
    return max(created, tried) + min(max(tried - created, _FIRST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
