STATEMENTS: tuple[str, ...] = (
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
)
