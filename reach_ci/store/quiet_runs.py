"""A job that keeps watch mostly has nothing to send, and only the latest of those runs keeps all of its report's data.

The whole is kept with the job's state. Shrinking the run's own row later would leave most of its page empty.
"""

import json
import time
from collections.abc import Mapping
from itertools import accumulate, takewhile
from typing import Any

from msgspec import structs

from reach_ci.core.records import RunResult
from reach_ci.core.stored_json import to_json
from reach_ci.store.database import Store

CHECKPOINT = "#data"

_NOTE = "cut"
_ROOM_FOR_A_LIST = 250


def thinned(store: Store, result: RunResult) -> RunResult:
    """With only the start of each long list. The caller of a queued run may come for all of it at any time."""
    if result.worth_sending or result.errors or not (report := result.report) or _NOTE in report.data:
        return result
    lists = {name: rows for name, rows in report.data.items() if isinstance(rows, list)}
    short = {name: start for name, rows in lists.items() if len(start := _start_of(rows)) < len(rows)}
    if not short or not store.query(
        "INSERT INTO checkpoint (job, name, value, saved) SELECT job, ?, ?, ? FROM run WHERE id = ?"
        " AND EXISTS (SELECT 1 FROM checkpoint WHERE checkpoint.job = run.job)"
        " AND NOT EXISTS (SELECT 1 FROM task WHERE task.id = run.id)"
        " ON CONFLICT (job, name) DO UPDATE SET value = excluded.value, saved = excluded.saved RETURNING job",
        *(CHECKPOINT, to_json([result.run_id, report.data]), time.time(), result.run_id),
    ):
        return result
    note = "; ".join(f"{name}: {len(start)} of {len(lists[name])} kept" for name, start in short.items())
    return structs.replace(result, report=structs.replace(report, data=report.data | short | {_NOTE: note}))


def _start_of(rows: list[Any]) -> list[Any]:
    sizes = accumulate(len(to_json(row)) for row in rows)
    return rows[: sum(1 for _ in takewhile(_ROOM_FOR_A_LIST.__ge__, sizes))]


def made_whole(store: Store, row: Mapping[str, Any], result: RunResult) -> RunResult:
    if result.report and _NOTE in result.report.data:
        for (text,) in store.query("SELECT value FROM checkpoint WHERE job = ? AND name = ?", row["job"], CHECKPOINT):
            run_id, data = json.loads(text)
            if run_id == result.run_id:
                return structs.replace(result, report=structs.replace(result.report, data=data))
    return result
