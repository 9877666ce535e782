"""The schema, as the statements that lead from each version to the next. A released entry never changes."""

from collections.abc import Callable
from typing import Any

Query = Callable[..., list[Any]]


def _move_alerts(query: Query) -> None:
    if query("SELECT 1 FROM run UNION ALL SELECT 1 FROM checkpoint UNION ALL SELECT 1 FROM schedule LIMIT 1"):
        from reach_ci.store.migration_3 import move_alerts

        move_alerts(query)


# A function stands for what SQL alone cannot do.
MIGRATIONS: tuple[tuple[str | Callable[[Query], None], ...], ...] = (
    (
        """CREATE TABLE run (
            id TEXT PRIMARY KEY, recipe TEXT NOT NULL, job TEXT NOT NULL, status TEXT NOT NULL,
            started DOUBLE PRECISION NOT NULL, finished DOUBLE PRECISION, title TEXT, result TEXT)""",
        "CREATE INDEX run_by_start ON run (started)",
        "CREATE INDEX run_in_progress ON run (id) WHERE status = 'running'",
        """CREATE TABLE step (
            run TEXT NOT NULL REFERENCES run ON DELETE CASCADE, number INTEGER NOT NULL, name TEXT NOT NULL,
            status TEXT NOT NULL, attempts INTEGER NOT NULL, seconds DOUBLE PRECISION NOT NULL,
            PRIMARY KEY (run, number))""",
        """CREATE TABLE checkpoint (
            job TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, saved DOUBLE PRECISION NOT NULL,
            PRIMARY KEY (job, name))""",
        """CREATE TABLE message (
            id INTEGER PRIMARY KEY AUTOINCREMENT, run TEXT NOT NULL REFERENCES run ON DELETE CASCADE,
            address TEXT NOT NULL, label TEXT NOT NULL, status TEXT NOT NULL, created DOUBLE PRECISION NOT NULL,
            tried DOUBLE PRECISION NOT NULL, attempts INTEGER NOT NULL, detail TEXT NOT NULL,
            target TEXT NOT NULL, parts TEXT NOT NULL)""",
        "CREATE INDEX message_by_run ON message (run)",
        "CREATE INDEX message_by_status ON message (status, address)",
    ),
    (
        # `plan` and `saved` are what resuming needs. They are erased once the run has succeeded.
        "ALTER TABLE run ADD COLUMN host TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE run ADD COLUMN severity TEXT",
        "ALTER TABLE run ADD COLUMN plan TEXT",
        "ALTER TABLE step ADD COLUMN started DOUBLE PRECISION",
        "ALTER TABLE step ADD COLUMN saved TEXT",
        "CREATE INDEX run_by_job ON run (job, recipe, started, status, severity)",
        "CREATE INDEX run_listing ON run (started, id, recipe, status, severity, host)",
        "DROP INDEX run_by_start",
        # Every tick up to `claimed` is accounted for. The last result is kept here so that it outlives pruning.
        """CREATE TABLE schedule (
            id TEXT PRIMARY KEY, name TEXT NOT NULL, source TEXT NOT NULL, recipe TEXT NOT NULL, timing TEXT NOT NULL,
            timeout DOUBLE PRECISION NOT NULL, claimed DOUBLE PRECISION NOT NULL, next_due DOUBLE PRECISION NOT NULL,
            retired DOUBLE PRECISION, last_status TEXT, last_detail TEXT, last_run TEXT,
            last_finished DOUBLE PRECISION, last_success DOUBLE PRECISION)""",
        # One row stands for a whole stretch of missed ticks, and `number` counts them.
        """CREATE TABLE tick (
            schedule TEXT NOT NULL REFERENCES schedule ON DELETE CASCADE, due DOUBLE PRECISION NOT NULL,
            status TEXT NOT NULL, number INTEGER NOT NULL, detail TEXT NOT NULL, claimed DOUBLE PRECISION NOT NULL,
            ready DOUBLE PRECISION NOT NULL, run TEXT, owner TEXT, started DOUBLE PRECISION, finished DOUBLE PRECISION,
            PRIMARY KEY (schedule, due))""",
        "CREATE INDEX tick_by_due ON tick (due)",
        "CREATE INDEX tick_waiting ON tick (schedule, due) WHERE status = 'waiting'",
        "CREATE INDEX tick_running ON tick (schedule) WHERE status = 'running'",
        """CREATE TABLE task (
            id TEXT PRIMARY KEY, recipe TEXT NOT NULL, queue TEXT NOT NULL, status TEXT NOT NULL, request TEXT NOT NULL,
            timeout DOUBLE PRECISION, owner TEXT NOT NULL, attempts INTEGER NOT NULL, error TEXT NOT NULL,
            created DOUBLE PRECISION NOT NULL, started DOUBLE PRECISION, finished DOUBLE PRECISION,
            timed_out INTEGER NOT NULL DEFAULT 0)""",
        "CREATE INDEX task_pending ON task (status, queue, created) WHERE finished IS NULL",
        "CREATE INDEX task_by_end ON task (finished) WHERE finished IS NOT NULL",
        """CREATE TABLE task_event (
            task TEXT NOT NULL REFERENCES task ON DELETE CASCADE, number INTEGER NOT NULL, kind TEXT NOT NULL,
            data TEXT NOT NULL, PRIMARY KEY (task, number))""",
        """CREATE TABLE metric (
            name TEXT NOT NULL, label TEXT NOT NULL, part TEXT NOT NULL, value DOUBLE PRECISION NOT NULL,
            PRIMARY KEY (name, part, label))""",
        """CREATE TABLE note (
            book TEXT NOT NULL, name TEXT NOT NULL, text TEXT NOT NULL, saved DOUBLE PRECISION NOT NULL,
            PRIMARY KEY (book, name))""",
    ),
    (
        """CREATE TABLE job (
            id TEXT PRIMARY KEY, name TEXT NOT NULL, recipe TEXT NOT NULL, host TEXT NOT NULL,
            is_named INTEGER NOT NULL, is_watched INTEGER NOT NULL, asked TEXT NOT NULL, seen DOUBLE PRECISION NOT NULL,
            snoozed_since DOUBLE PRECISION NOT NULL, snoozed_until DOUBLE PRECISION NOT NULL)""",
        "CREATE INDEX job_by_name ON job (name)",
        """CREATE TABLE alert (
            id TEXT PRIMARY KEY, job TEXT NOT NULL, source TEXT NOT NULL, key TEXT NOT NULL, rule TEXT NOT NULL,
            title TEXT NOT NULL, severity TEXT NOT NULL, detail TEXT NOT NULL, path TEXT, cause TEXT NOT NULL,
            manner TEXT NOT NULL, remind_seconds DOUBLE PRECISION NOT NULL, state TEXT NOT NULL,
            first_seen DOUBLE PRECISION NOT NULL, last_seen DOUBLE PRECISION NOT NULL, run TEXT NOT NULL,
            snoozed_since DOUBLE PRECISION NOT NULL, snoozed_until DOUBLE PRECISION NOT NULL)""",
        "CREATE INDEX alert_by_job ON alert (job, state)",
        "CREATE INDEX alert_standing ON alert (source) WHERE state != 'cleared'",
        """CREATE TABLE told (
            alert TEXT NOT NULL REFERENCES alert ON DELETE CASCADE, audience TEXT NOT NULL, severity TEXT NOT NULL,
            causes TEXT NOT NULL, at DOUBLE PRECISION NOT NULL, waiting TEXT NOT NULL,
            PRIMARY KEY (alert, audience))""",
        "CREATE INDEX told_waiting ON told (waiting) WHERE waiting != ''",
        "ALTER TABLE message ADD COLUMN job TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE message ADD COLUMN audience TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE message ADD COLUMN refusals INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE message ADD COLUMN doubts INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE message ADD COLUMN form TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE message ADD COLUMN letter TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE schedule ADD COLUMN job_name TEXT NOT NULL DEFAULT ''",
        "UPDATE schedule SET job_name = name",
        "CREATE INDEX schedule_by_job ON schedule (job_name)",
        "CREATE TABLE ended_session (id TEXT PRIMARY KEY, expires DOUBLE PRECISION NOT NULL)",
        """CREATE TABLE step_part (
            run TEXT NOT NULL REFERENCES run ON DELETE CASCADE, path TEXT NOT NULL, name TEXT NOT NULL,
            status TEXT NOT NULL, attempts INTEGER NOT NULL, seconds DOUBLE PRECISION NOT NULL, saved TEXT,
            PRIMARY KEY (run, path))""",
        "ALTER TABLE run ADD COLUMN is_superseded INTEGER NOT NULL DEFAULT 0",
        "CREATE INDEX run_with_outputs ON run (job) WHERE status IN ('failed', 'crashed') AND is_superseded = 0",
        """CREATE TABLE command_log (
            run TEXT NOT NULL REFERENCES run ON DELETE CASCADE, number INTEGER NOT NULL, step TEXT NOT NULL,
            size INTEGER NOT NULL, data BLOB NOT NULL, PRIMARY KEY (run, number))""",
        """CREATE TABLE due_time (
            job TEXT PRIMARY KEY REFERENCES job ON DELETE CASCADE, rule TEXT NOT NULL,
            next_due DOUBLE PRECISION NOT NULL, period DOUBLE PRECISION NOT NULL, grace DOUBLE PRECISION NOT NULL)""",
        # A schedule has one before its first run, and so before its job has a row.
        """CREATE TABLE contact (
            job TEXT PRIMARY KEY, audiences TEXT NOT NULL, digest TEXT NOT NULL, sealed TEXT NOT NULL)""",
        "ALTER TABLE task ADD COLUMN lane TEXT NOT NULL DEFAULT ''",
        "CREATE INDEX task_by_lane ON task (lane) WHERE finished IS NULL",
        "ALTER TABLE run ADD COLUMN cause TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE run ADD COLUMN lacks_only_delivery INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE run ADD COLUMN paused DOUBLE PRECISION NOT NULL DEFAULT 0",
        "CREATE INDEX run_of_job ON run (job, started, id)",
        "CREATE INDEX tick_by_run ON tick (run)",
        _move_alerts,
    ),
)
