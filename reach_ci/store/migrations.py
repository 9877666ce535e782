"""The schema, as the statements that lead from each version to the next. A released entry never changes."""

from reach_ci.store import schema_notes, schema_resume, schema_tasks, schema_ticks

MIGRATIONS: tuple[tuple[str, ...], ...] = (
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
    (*schema_resume.STATEMENTS, *schema_ticks.STATEMENTS, *schema_tasks.STATEMENTS, *schema_notes.STATEMENTS),
)
