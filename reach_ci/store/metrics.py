"""Counters in the store, so that every process adds to the same ones and pruning the history lowers none."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from reach_ci.core.records import RunResult
from reach_ci.store.database import Store

BUCKETS: dict[str, tuple[float, ...]] = {
    "step_duration_seconds": (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800, math.inf),
    "task_tokens": (500, 1000, 2500, 5000, 10_000, 25_000, 50_000, 100_000, 250_000, 1_000_000, math.inf),
    "task_iterations": (1, 2, 3, 5, 8, 13, 20, 50, 100, math.inf),
}
STEP_NAME_LIMIT = 200
OTHER_STEPS = "(other)"
SUM = "sum"

_ROWS_AT_ONCE = 200


class Series(NamedTuple):
    """A histogram's `part` is SUM or a bucket's upper bound, and a bucket counts only what no lower one does."""

    name: str
    label: str = ""
    part: str = ""


def count_run(store: Store, result: RunResult) -> None:
    """Call it once, in the transaction that finishes the run."""
    amounts: dict[Series, float] = defaultdict(float)

    def observe(name: str, label: str, value: float) -> None:
        bounds = BUCKETS[name]
        amounts[Series(name, label, str(bounds[bisect_left(bounds, value)]))] += 1
        amounts[Series(name, label, SUM)] += value

    amounts[Series("workflow", "success" if result.status == "ok" else "error")] = 1
    ran = [step for step in result.steps if step.status != "skipped"]
    named = _step_names(store, (step.name for step in ran))
    for step in ran:
        observe("step_duration_seconds", step.name if step.name in named else OTHER_STEPS, step.seconds)
    for trace in result.traces:
        observe("task_tokens", "", trace.usage.input_tokens + trace.usage.output_tokens)
        observe("task_iterations", "", trace.iterations)
    amounts[Series("model_calls")] = result.usage.calls
    amounts[Series("model_tokens", "input")] = result.usage.input_tokens
    amounts[Series("model_tokens", "output")] = result.usage.output_tokens
    amounts[Series("model_cache_tokens", "read")] = result.usage.cached_tokens
    amounts[Series("model_cache_tokens", "write")] = result.usage.cache_write_tokens
    _add(store, amounts)


def count_failure(store: Store) -> None:
    """For a run that has no result."""
    _add(store, {Series("workflow", "error"): 1})


def read(store: Store) -> dict[Series, float]:
    return {Series(*key): value for *key, value in store.query("SELECT name, label, part, value FROM metric")}


def outbox_state(store: Store) -> tuple[int, float | None]:
    """How many messages wait, and since when the oldest has."""
    depth, oldest = store.query("SELECT COUNT(*), MIN(created) FROM message WHERE status = 'queued'")[0]
    return depth, oldest


def _step_names(store: Store, names: Iterable[str]) -> set[str]:
    """The names that have series of their own, which the first to be seen get."""
    rows = store.query("SELECT label FROM metric WHERE name = 'step_duration_seconds' AND part = ?", SUM)
    known = {row[0] for row in rows}
    for name in names:
        if len(known) < STEP_NAME_LIMIT:
            known.add(name)
    return known


def _add(store: Store, amounts: dict[Series, float]) -> None:
    # In one order everywhere, or two transactions on PostgreSQL could each wait for a row of the other's.
    rows = sorted((*series, float(amount)) for series, amount in amounts.items() if amount or series.part)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        some = rows[start : start + _ROWS_AT_ONCE]
        store.query(
            f"INSERT INTO metric (name, label, part, value) VALUES {', '.join(['(?, ?, ?, ?)'] * len(some))}"
            " ON CONFLICT (name, part, label) DO UPDATE SET value = metric.value + excluded.value",
            *(value for row in some for value in row),
        )
