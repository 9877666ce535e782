STATEMENTS: tuple[str, ...] = (
    """CREATE TABLE task (
        id TEXT PRIMARY KEY, recipe TEXT NOT NULL, queue TEXT NOT NULL, status TEXT NOT NULL, request TEXT NOT NULL,
        timeout DOUBLE PRECISION, owner TEXT NOT NULL, attempts INTEGER NOT NULL, error TEXT NOT NULL,
        created DOUBLE PRECISION NOT NULL, started DOUBLE PRECISION, finished DOUBLE PRECISION)""",
    "CREATE INDEX task_pending ON task (status, queue, created) WHERE finished IS NULL",
    "CREATE INDEX task_by_end ON task (finished) WHERE finished IS NOT NULL",
    """CREATE TABLE task_event (
        task TEXT NOT NULL REFERENCES task ON DELETE CASCADE, number INTEGER NOT NULL, kind TEXT NOT NULL,
        data TEXT NOT NULL, PRIMARY KEY (task, number))""",
    """CREATE TABLE metric (
        name TEXT NOT NULL, label TEXT NOT NULL, part TEXT NOT NULL, value DOUBLE PRECISION NOT NULL,
        PRIMARY KEY (name, part, label))""",
)
