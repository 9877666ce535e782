"""The outputs that a failed run keeps for resuming: stored once, and only until its job next works."""

import json
from typing import Any

from msgspec import structs

from reach_ci.core.records import RunResult
from reach_ci.store.database import Store

_WITH_AN_OUTPUT = '{"output"%'
_SHORT = 1000
_GONE = "(no longer kept)"


def _long_outputs(store: Store, run_id: str) -> dict[int, Any]:
    query = "SELECT number, saved FROM step WHERE run = ? AND LENGTH(saved) > ? AND saved LIKE ?"
    return {number: json.loads(text)["output"] for number, text in store.query(query, run_id, _SHORT, _WITH_AN_OUTPUT)}


def _with(result: RunResult, outputs: dict[str, Any]) -> RunResult:
    last = {key: outputs.get(key, value) for key, value in result.last_output.items()}
    return structs.replace(result, outputs=result.outputs | outputs, last_output=last)


def left_to_the_steps(store: Store, result: RunResult) -> tuple[RunResult, dict[str, int]]:
    """The result without the long outputs that its steps' rows hold, and the number of the step for each."""
    kept = _long_outputs(store, result.run_id) if result.outputs else {}
    numbers = {
        key: number for number, output in kept.items() for key in result.outputs if result.outputs[key] == output
    }
    return _with(result, dict.fromkeys(numbers, _GONE)), numbers


def made_whole(store: Store, result: RunResult, numbers: dict[str, int]) -> RunResult:
    kept = _long_outputs(store, result.run_id) if numbers else {}
    return _with(result, {key: kept[number] for key, number in numbers.items() if number in kept})


def drop_before(store: Store, job: str, run_id: str) -> None:
    """Of the job's runs that failed before this one began. A queued run that a worker will resume keeps its own."""
    # Without "+ 0", SQLite picks the index by start, and reads every run that the job has.
    superseded = store.query(
        "UPDATE run SET is_superseded = 1 WHERE job = ? AND status IN ('failed', 'crashed') AND is_superseded = 0"
        " AND started + 0 < (SELECT started FROM run WHERE id = ?)"
        " AND NOT EXISTS (SELECT 1 FROM task WHERE task.id = run.id AND task.finished IS NULL) RETURNING id",
        *(job, run_id),
    )
    for (earlier,) in superseded:
        store.query("UPDATE step SET saved = NULL WHERE run = ? AND saved LIKE ?", earlier, _WITH_AN_OUTPUT)
        store.query("UPDATE step_part SET saved = NULL WHERE run = ? AND saved LIKE ?", earlier, _WITH_AN_OUTPUT)
