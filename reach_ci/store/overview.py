"""What the dashboard reads. What looks at every run does so in an index, since a run's row holds its result."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from reach_ci.core.records import SEVERITIES, Severity, rank
from reach_ci.store.database import Store

Row = Mapping[str, Any]
Conditions = dict[str, tuple[object, ...]]

SEARCHED_AT_ONCE = 20_000

# A run that failed only for want of a destination is "delivered" once its messages have gone out.
_STATUS = """CASE WHEN status != 'failed' THEN status WHEN lacks_only_delivery = 0 THEN status
    WHEN EXISTS (SELECT 1 FROM message WHERE message.run = run.id AND message.status != 'sent') THEN status
    ELSE 'delivered' END"""
# It comes after the result, which SQLite must walk through to reach it.
_CAUSE = "CASE WHEN status IN ('failed', 'crashed') THEN cause ELSE '' END"
_TOOK = "finished - started - paused AS seconds"
_LISTED = f"""id, recipe, job, host, {_STATUS} AS status, severity, started, {_TOOK}, title, {_CAUSE} AS cause,
    COALESCE((SELECT name FROM job WHERE job.id = run.job), recipe) AS name"""
# A checkpoint is named after its step, which users name, so its tool is known by its shape.
_DISK_SAMPLES = '{"/%":[[%'


class PagePosition(NamedTuple):
    """A point in the order of runs. Runs that arrive or are pruned do not move it, as they would an offset."""

    started: float
    id: str = ""


class Filters(NamedTuple):
    """`severity` is the least that a run's worst finding must have.

    `text` is in its title, its cause, its recipe or its job's name, or starts its id.
    """

    recipe: str = ""
    job: str = ""
    host: str = ""
    status: str = ""
    severity: Severity | None = None
    text: str = ""


def jobs(store: Store, limit: int) -> list[Row]:
    """Each job's latest run that ended. Jobs with alerts or a name of their own are chosen first."""
    rows = store.query(
        f"""SELECT {_LISTED}
        FROM (
            SELECT * FROM (
                SELECT job AS its_job, recipe AS its_recipe, MAX(started) AS latest
                FROM run WHERE status != 'running' GROUP BY job, recipe) AS every_job
            ORDER BY CASE WHEN its_job IN (SELECT job FROM alert WHERE state != 'cleared') THEN 0
                WHEN its_job IN (SELECT id FROM job WHERE is_named = 1) THEN 1 ELSE 2 END,
                latest DESC LIMIT ?) AS chosen
        CROSS JOIN run WHERE job = its_job AND recipe = its_recipe AND started = latest ORDER BY started""",
        limit,
    )
    latest = {row["job"] or row["recipe"]: row for row in rows}
    return sorted(latest.values(), key=lambda row: -row["started"])


def disk_samples(store: Store) -> list[Row]:
    return store.query("SELECT job, value, saved FROM checkpoint WHERE value LIKE ?", _DISK_SAMPLES)


def latest_report(store: Store, job: str) -> Row | None:
    return next(iter(_in_order(store, "*", {"job = ? AND title IS NOT NULL": (job,)}, "DESC", 1)), None)


def latest_runs(store: Store, job: str, limit: int) -> list[Row]:
    """Oldest first."""
    columns = f"id, {_STATUS} AS status, severity, {_TOOK}"
    return _in_order(store, columns, {"job = ?": (job,)}, "DESC", limit)[::-1]


def latest_ended(store: Store, job: str) -> list[Row]:
    """As `jobs`, for one."""
    return _in_order(store, _LISTED, {"job = ? AND status != 'running'": (job,)}, "DESC", 1)


def shown_status(store: Store, run_id: str) -> str:
    return next((str(row[0]) for row in store.query(f"SELECT {_STATUS} FROM run WHERE id = ?", run_id)), "")


def last_jobs_of_schedules(store: Store) -> dict[str, str]:
    rows = store.query("SELECT schedule.id, job FROM schedule JOIN run ON run.id = last_run")
    return {row[0]: row[1] for row in rows}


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


def _conditions(store: Store, filters: Filters) -> tuple[Conditions, Conditions]:
    """Those that an index answers, and the others."""
    indexed: Conditions = {"job = ?": (filters.job,)} if filters.job else {"1 = 1": ()}
    unindexed: Conditions = {}
    listing = unindexed if filters.job else indexed
    stored = "failed" if filters.status == "delivered" else filters.status
    for column, value in (("recipe", filters.recipe), ("host", filters.host), ("status", stored)):
        if value:
            listing[f"{column} = ?"] = (value,)
    if stored == "failed":
        unindexed[f"{_STATUS} = ?"] = (filters.status,)
    if filters.severity:
        severities = SEVERITIES[rank(filters.severity) :]
        listing[f"severity IN ({', '.join('?' * len(severities))})"] = severities
    if filters.text:
        text = filters.text.replace("!", "!!").replace("%", "!%").replace("_", "!_")
        collation = ' COLLATE "default"' if store.is_shared else ""  # Ours knows only ASCII's case.
        like = "LIKE LOWER(?) ESCAPE '!'"
        in_words = f"LOWER((COALESCE(title, '') || ' ' || recipe || ' ' || {_CAUSE}){collation}) {like}"
        in_name = f"job IN (SELECT id FROM job WHERE LOWER(name{collation}) {like})"
        unindexed[f"({in_words} OR {in_name} OR id {like})"] = (f"%{text}%", f"%{text}%", f"{text}%")
    return indexed, unindexed


def runs(
    store: Store, filters: Filters, before: PagePosition | None, limit: int
) -> tuple[list[Row], PagePosition | None]:
    """The newest runs that match, and where to go on if there may be more.

    A filter that no index answers is tried on `SEARCHED_AT_ONCE` runs, so a page may be short and yet not the last.
    """
    indexed, unindexed = _conditions(store, filters)
    if before:
        indexed["(started, id) < (?, ?)"] = before
    horizon = None
    if unindexed and (horizon := _position(store, indexed, "DESC", SEARCHED_AT_ONCE - 1)):
        unindexed["(started, id) >= (?, ?)"] = horizon
    rows = _in_order(store, _LISTED, indexed | unindexed, "DESC", limit + 1)
    return rows[:limit], PagePosition(rows[limit - 1]["started"], rows[limit - 1]["id"]) if rows[limit:] else horizon


def page_before(store: Store, filters: Filters, before: PagePosition, limit: int) -> PagePosition | None:
    """The `before` of the page that ends where this one begins. None if that is the first."""
    indexed, unindexed = _conditions(store, filters)
    indexed["(started, id) >= (?, ?)"] = before
    horizon = None
    if unindexed and (horizon := _position(store, indexed, "ASC", SEARCHED_AT_ONCE)):
        unindexed["(started, id) < (?, ?)"] = horizon
    return _position(store, indexed | unindexed, "ASC", limit) or horizon


def _position(store: Store, conditions: Conditions, order: str, skip: int) -> PagePosition | None:
    rows = _in_order(store, "started, id", conditions, order, 1, skip)
    return PagePosition(rows[0]["started"], rows[0]["id"]) if rows else None


def _in_order(store: Store, columns: str, conditions: Conditions, order: str, limit: int, skip: int = 0) -> list[Row]:
    statement = f"SELECT {columns} FROM run WHERE {' AND '.join(conditions)} ORDER BY started {order}, id {order}"
    values = [value for each in conditions.values() for value in each]
    return store.query(f"{statement} LIMIT ? OFFSET ?", *values, limit, skip)


def step_starts(store: Store, run_id: str) -> dict[str, float]:
    rows = store.query("SELECT name, started FROM step WHERE run = ? AND started IS NOT NULL", run_id)
    return {row["name"]: row["started"] for row in rows}
