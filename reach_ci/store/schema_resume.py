"""What resuming and the dashboard need of a run. `plan` and `saved` are erased once the run has succeeded."""

STATEMENTS: tuple[str, ...] = (
    "ALTER TABLE run ADD COLUMN host TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE run ADD COLUMN severity TEXT",
    "ALTER TABLE run ADD COLUMN plan TEXT",
    "ALTER TABLE step ADD COLUMN started DOUBLE PRECISION",
    "ALTER TABLE step ADD COLUMN saved TEXT",
    "CREATE INDEX run_by_job ON run (job, recipe, started, status, severity)",
    "CREATE INDEX run_listing ON run (started, id, recipe, status, severity, host)",
    "DROP INDEX run_by_start",
)
