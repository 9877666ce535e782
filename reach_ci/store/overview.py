"""What the dashboard reads. What looks at every run does so in an index, since a run's row holds its result."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from reach_ci.core.records import SEVERITIES, Severity, rank
from reach_ci.store.database import Store

Row = Mapping[str, Any]

SEARCHED_AT_ONCE = 20_000

_LISTED = "id, recipe, job, host, status, severity, started, finished, title"
# A checkpoint is named after its step, which users name, so its tool is known by its shape.
_DISK_SAMPLES = '{"/%":[[%'


class PagePosition(NamedTuple):
    """A point in the order of runs. Runs that arrive or are pruned do not move it, as they would an offset."""

    started: float
    id: str = ""


class Filters(NamedTuple):
    """`severity` is the least that a run's worst finding must have, and `text` is in its title or starts its id."""

    recipe: str = ""
    job: str = ""
    host: str = ""
    status: str = ""
    severity: Severity | None = None
    text: str = ""


def jobs(store: Store, limit: int) -> list[Row]:
    """Each job's latest run that ended, and the job's `name`. Those with alerts are chosen first."""
    rows = store.query(
        f"""SELECT {_LISTED}, COALESCE((SELECT name FROM job WHERE job.id = its_job), recipe) AS name
        FROM (
            SELECT * FROM (
                SELECT job AS its_job, recipe AS its_recipe, MAX(started) AS latest
                FROM run WHERE status != 'running' GROUP BY job, recipe) AS every_job
            ORDER BY CASE WHEN its_job IN (SELECT job FROM alert WHERE state != 'cleared') THEN 0 ELSE 1 END,
                latest DESC LIMIT ?) AS chosen
        CROSS JOIN run WHERE job = its_job AND recipe = its_recipe AND started = latest ORDER BY started""",
        limit,
    )
    latest = {row["job"] or row["recipe"]: row for row in rows}
    return sorted(latest.values(), key=lambda row: -row["started"])


def disk_samples(store: Store) -> list[Row]:
    return store.query("SELECT job, value, saved FROM checkpoint WHERE value LIKE ?", _DISK_SAMPLES)


def latest_report(store: Store, job: str) -> Row | None:
    # With the recipe named, the index gives the runs in order.
    rows = store.query(
        "SELECT * FROM run WHERE job = ? AND recipe = (SELECT MAX(recipe) FROM run WHERE job = ?)"
        " AND title IS NOT NULL ORDER BY started DESC LIMIT 1",
        *(job, job),
    )
    return rows[0] if rows else None


def outcomes(store: Store, job: str, recipe: str, limit: int) -> list[Row]:
    """The job's latest runs, oldest first."""
    statement = "SELECT status, severity FROM run WHERE job = ? AND recipe = ? ORDER BY started DESC LIMIT ?"
    return store.query(statement, job, recipe, limit)[::-1]


def in_progress(store: Store) -> int:
    return int(store.query("SELECT COUNT(*) FROM run WHERE status = 'running'")[0][0])


def waiting_queued_runs(store: Store, queued_before: float) -> list[Row]:
    return store.query(
        "SELECT queue, COUNT(*) AS number, MIN(created) AS since FROM task"
        " WHERE finished IS NULL AND status = 'queued' AND created < ? GROUP BY queue",
        queued_before,
    )


def recipes_and_hosts(store: Store) -> tuple[list[str], list[str]]:
    rows = store.query("SELECT DISTINCT recipe, host FROM run")
    return sorted({row["recipe"] for row in rows}), sorted({row["host"] for row in rows} - {""})


def runs(
    store: Store, filters: Filters, before: PagePosition | None, limit: int
) -> tuple[list[Row], PagePosition | None]:
    """The newest runs that match, and where to go on if there may be more.

    A filter that no index answers is tried on `SEARCHED_AT_ONCE` runs, so a page may be short and yet not the last.
    """
    indexed: dict[str, tuple[object, ...]] = {"1 = 1": ()}
    unindexed: dict[str, tuple[object, ...]] = {}
    if before:
        indexed["(started, id) < (?, ?)"] = before
    for column in ("recipe", "job", "status", "host"):
        if value := getattr(filters, column):
            (unindexed if column == "host" and filters.job else indexed)[f"{column} = ?"] = (value,)
    if filters.severity:
        severities = SEVERITIES[rank(filters.severity) :]
        indexed[f"severity IN ({', '.join('?' * len(severities))})"] = severities
    if filters.text:
        text = filters.text.replace("!", "!!").replace("%", "!%").replace("_", "!_")
        title = 'title COLLATE "default"' if store.is_shared else "title"  # Ours knows only ASCII's case.
        found = f"(LOWER({title}) LIKE LOWER(?) ESCAPE '!' OR id LIKE LOWER(?) ESCAPE '!')"
        unindexed[found] = (f"%{text}%", f"{text}%")

    horizon = None
    if unindexed and (last := _newest(store, "started, id", indexed, 1, SEARCHED_AT_ONCE - 1)):
        horizon = unindexed["(started, id) >= (?, ?)"] = PagePosition(last[0]["started"], last[0]["id"])
    rows = _newest(store, _LISTED, indexed | unindexed, limit + 1)
    return rows[:limit], PagePosition(rows[limit - 1]["started"], rows[limit - 1]["id"]) if rows[limit:] else horizon


def _newest(
    store: Store, columns: str, conditions: dict[str, tuple[object, ...]], limit: int, skip: int = 0
) -> list[Row]:
    statement = f"SELECT {columns} FROM run WHERE {' AND '.join(conditions)} ORDER BY started DESC, id DESC"
    values = [value for each in conditions.values() for value in each]
    return store.query(f"{statement} LIMIT ? OFFSET ?", *values, limit, skip)


def step_starts(store: Store, run_id: str) -> dict[str, float]:
    rows = store.query("SELECT name, started FROM step WHERE run = ? AND started IS NOT NULL", run_id)
    return {row["name"]: row["started"] for row in rows}
