"""Past runs, as `history` shows them."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from typing import Any

from msgspec import structs

from reach_ci.alerts.sweep import sweep
from reach_ci.config.environment import Environment
from reach_ci.core.errors import ReachError, UsageError
from reach_ci.core.records import Receipt, RunResult
from reach_ci.core.text import suggest
from reach_ci.store import command_logs, history, jobs, outbox, overview
from reach_ci.store.command_logs import CommandLog
from reach_ci.store.database import Store
from reach_ci.store.opening import has_store, open_store


@contextmanager
def opened() -> Iterator[Store]:
    environment = Environment.of()
    with closing(open_store(environment, patience=0) if has_store(environment) else Store(None)) as store:
        sweep(store)
        yield store


def _facts(store: Store, row: Mapping[str, Any]) -> dict[str, Any]:
    """The status and the deliveries are as they stand now, since a later run may have sent what this one could not."""
    job = jobs.find(store, row["job"])
    return {
        "run_id": row["id"],
        "recipe": row["recipe"],
        "name": job.name if job and job.is_named else None,
        "job": job.name if job else None,
        "status": overview.shown_status(store, row["id"]),
        "started": datetime.fromtimestamp(int(row["started"])).astimezone(),
        "seconds": row["finished"] and round(row["finished"] - row["started"], 2),
        "title": row["title"],
        "deliveries": [Receipt(each.label, each.outcome, each.detail) for each in outbox.of_run(store, row["id"])],
    }


def recent_runs(limit: int, recipe: str | None, name: str | None = None) -> list[dict[str, Any]]:
    with opened() as store:
        return [_facts(store, row) for row in history.recent(store, limit, recipe, name)]


def is_stored(run_id: str) -> bool:
    with suppress(ReachError), opened() as store:
        return bool(history.exactly(store, run_id))
    return False


def row_of(store: Store, prefix: str) -> Mapping[str, Any]:
    rows = history.find(store, prefix.strip().lower())
    if len(rows) != 1:
        problem = "several runs start with" if rows else "there is no run"
        raise UsageError(f'{problem} "{prefix}"; `agent-reach history list` shows the ids')
    return rows[0]


def logs_of(run_or_job: str, step: str | None) -> list[CommandLog]:
    """A job's name stands for its latest run."""
    with opened() as store:
        latest = history.recent(store, 1, None, run_or_job) if run_or_job and run_or_job.isprintable() else []
        row = row_of(store, latest[0]["id"] if latest else run_or_job)
        names = [each.name for each in history.result_of(store, row).steps]
        if step is not None and step not in names:
            raise UsageError(f'run {row["id"]} has no step "{step}"; {suggest(step, names)}')
        return [each for each in command_logs.of_run(store, row["id"]) if step in (None, each.step)]


def one_run(prefix: str) -> tuple[dict[str, Any], RunResult]:
    with opened() as store:
        row = row_of(store, prefix)
        facts = _facts(store, row)
        result = history.result_of(store, row)
    queued_ones = {receipt.to for receipt in facts["deliveries"]}
    facts["deliveries"] += [receipt for receipt in result.deliveries if receipt.to not in queued_ones]
    return facts, structs.replace(result, deliveries=facts["deliveries"])
