"""Past runs, as `history` shows them."""

import os
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec import structs

from reach_ci.config.environment import Environment
from reach_ci.config.project import Project
from reach_ci.core.errors import UsageError
from reach_ci.core.events import say_nothing
from reach_ci.core.git import find_repository
from reach_ci.core.records import Receipt, RunResult
from reach_ci.store import history, outbox
from reach_ci.store.database import FILE_NAME, Store, StoreError


@contextmanager
def _opened() -> Iterator[Store]:
    project = Project(Path.cwd(), find_repository(Path.cwd()))
    environment = Environment(os.environ, project)
    environment.load(project.folders, say_nothing)
    with closing(Store(environment.home if os.path.exists(environment.home / FILE_NAME) else None)) as store:
        with suppress(StoreError):
            history.mark_crashed(store)
        yield store


def _facts(store: Store, row: Mapping[str, Any]) -> dict[str, Any]:
    """The deliveries are as they stand now, since a later run may have sent what this one could not."""
    return {
        "run_id": row["id"],
        "recipe": row["recipe"],
        "status": row["status"],
        "started": datetime.fromtimestamp(int(row["started"])).astimezone(),
        "seconds": row["finished"] and round(row["finished"] - row["started"], 2),
        "title": row["title"],
        "deliveries": [Receipt(each.label, each.status, each.detail) for each in outbox.of_run(store, row["id"])],
    }


def recent_runs(limit: int, recipe: str | None) -> list[dict[str, Any]]:
    with _opened() as store:
        return [_facts(store, row) for row in history.recent(store, limit, recipe)]


def one_run(prefix: str) -> tuple[dict[str, Any], RunResult]:
    with _opened() as store:
        rows = history.find(store, prefix.strip().lower())
        if len(rows) != 1:
            problem = "several runs start with" if rows else "there is no run"
            raise UsageError(f'{problem} "{prefix}"; `agent-reach history list` shows the ids')
        facts = _facts(store, rows[0])
        result = history.result_of(store, rows[0])
    queued_ones = {receipt.to for receipt in facts["deliveries"]}
    facts["deliveries"] += [receipt for receipt in result.deliveries if receipt.to not in queued_ones]
    return facts, structs.replace(result, deliveries=facts["deliveries"])
