"""The page of one run."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from reach_ci.core.markup import one_line
from reach_ci.core.records import StepResult
from reach_ci.formats.layout import by_severity
from reach_ci.store import history, outbox, overview, queued_runs
from reach_ci.store.database import Store
from reach_ci.store.overview import Row


class NoSuchRun(Exception):
    pass


class StepBar(NamedTuple):
    """`start` counts from the start of the run."""

    start: float
    seconds: float


def read(store: Store, prefix: str) -> dict[str, Any]:
    row = _find(store, one_line(prefix).lower())
    result = history.result_of(store, row)
    # The outbox says how things stand now: a later run may have sent what this one could not.
    messages = outbox.of_run(store, row["id"])
    labels = {message.label for message in messages}
    findings = result.report.findings if result.report else []
    return {
        "run": row,
        "result": result,
        "findings": [finding for _, group in by_severity(findings) for finding in group],
        **_timeline(row, result.steps, overview.step_starts(store, row["id"])),
        "messages": messages,
        "receipts": [receipt for receipt in result.deliveries if receipt.to not in labels],
    }


def _find(store: Store, prefix: str) -> Row:
    rows = history.find(store, prefix)
    if len(rows) == 1:
        return rows[0]
    if rows:
        raise NoSuchRun(f'Several runs start with "{prefix}".')
    if task := queued_runs.find(store, prefix):
        raise NoSuchRun(f"The history has no run of this task, whose status is {task.status}. {task.error}")
    raise NoSuchRun(f'There is no run "{prefix}". It may have been pruned from the history.')


def _timeline(run: Row, steps: Sequence[StepResult], starts: dict[str, float]) -> dict[str, Any]:
    """A step whose start was not stored follows the one before it. `rest` is any long time after the last step."""
    origin = min([run["started"], *starts.values()])
    bars, reached = [], 0.0
    for step in steps:
        start = starts[step.name] - origin if step.name in starts else reached
        bars.append((step, StepBar(start, step.seconds)))
        reached = max(reached, start + step.seconds)
    end = time.time() if run["status"] == "running" else run["finished"] or origin
    seconds = max(end - origin, reached, 0.001)
    rest = StepBar(reached, seconds - reached)
    return {"bars": bars, "seconds": seconds, "rest": rest if bars and rest.seconds > max(seconds / 10, 0.1) else None}
