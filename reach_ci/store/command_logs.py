"""What the commands of each step printed: masked, bounded and compressed."""

import zlib
from typing import NamedTuple

from reach_ci.store.database import Store

RUNS_KEPT = 100


class CommandLog(NamedTuple):
    """`size` counts the bytes that were printed, of which `text` may be only the start and the end."""

    step: str
    text: str
    size: int


def put(store: Store, run_id: str, number: int, log: CommandLog) -> None:
    """A resumed step's log replaces that of its earlier attempt."""
    store.query(
        "INSERT INTO command_log (run, number, step, size, data) VALUES (?, ?, ?, ?, ?)"
        " ON CONFLICT (run, number) DO UPDATE SET size = excluded.size, data = excluded.data",
        *(run_id, number, log.step, log.size, zlib.compress(log.text.encode(errors="backslashreplace"))),
    )


def of_run(store: Store, run_id: str) -> list[CommandLog]:
    """In the order of the steps. One that printed nothing has none."""
    rows = store.query("SELECT step, data, size FROM command_log WHERE run = ? ORDER BY number", run_id)
    return [CommandLog(step, zlib.decompress(data).decode(), size) for step, data, size in rows]


def drop_oldest(store: Store, job: str, recipe: str, status: str) -> None:
    """Of the job's runs that ended so. Good runs, however many, therefore push out no failure's log."""
    old = "SELECT id FROM run WHERE job = ? AND recipe = ? AND status = ? ORDER BY started DESC LIMIT ? OFFSET ?"
    store.query(f"DELETE FROM command_log WHERE run IN ({old})", job, recipe, status, RUNS_KEPT, RUNS_KEPT)
