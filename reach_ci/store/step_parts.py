"""The finished parts of steps: items of a `for_each`, and steps of sub-recipes. Only a resumed run reads them.

A part's path is that of what holds it, followed by more hexadecimal digits.
"""

from reach_ci.core.records import StepResult
from reach_ci.store.database import Store


def put(store: Store, run_id: str, path: str, result: StepResult, saved: str | None) -> None:
    store.query(
        "INSERT INTO step_part (run, path, name, status, attempts, seconds, saved) VALUES (?, ?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (run, path) DO UPDATE SET status = excluded.status, attempts = excluded.attempts,"
        " seconds = excluded.seconds, saved = excluded.saved",
        *(run_id, path, result.name, result.status, result.attempts, result.seconds, saved),
    )


def of_run(store: Store, run_id: str) -> dict[str, tuple[StepResult, str | None]]:
    query = "SELECT path, saved, name, status, attempts, seconds FROM step_part WHERE run = ?"
    return {path: (StepResult(*result), saved) for path, saved, *result in store.query(query, run_id)}


def erase_saved(store: Store, run_id: str, path: str) -> None:
    store.query("UPDATE step_part SET saved = NULL WHERE run = ? AND path = ?", run_id, path)


def drop(store: Store, run_id: str, path: str) -> None:
    store.query("DELETE FROM step_part WHERE run = ? AND path = ?", run_id, path)


def drop_inside(store: Store, run_id: str, path: str = "") -> None:
    """By default, all of the run's."""
    store.query("DELETE FROM step_part WHERE run = ? AND path > ? AND path < ?", run_id, path, f"{path}g")
