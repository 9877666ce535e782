"""What version 2 added to the store, as it wrote it. This text never changes: later versions must open it whole."""

import json
import sqlite3
import time
from contextlib import closing

from tests.fakes.model import call, last_said
from tests.server.support import Running
from tests.store import test_version_1
from tests.store.support import store_file
from tests.store.test_version_1 import hashed

RECIPE = """\
agents: {sh: {type: shell, command: sh -c}}
workflow: {steps: [{tool: sh, input: {args: [echo $0, "{{ who }}"]}, output_key: a}, {tool: sh, input: {args: [":"]}}]}
report: {title: "Hello {{ a }}"}
"""
FROZEN = """
PRAGMA user_version = 2;
ALTER TABLE run ADD COLUMN host TEXT NOT NULL DEFAULT '';
ALTER TABLE run ADD COLUMN severity TEXT;
ALTER TABLE run ADD COLUMN plan TEXT;
ALTER TABLE step ADD COLUMN started DOUBLE PRECISION;
ALTER TABLE step ADD COLUMN saved TEXT;
CREATE INDEX run_by_job ON run (job, recipe, started, status, severity);
CREATE INDEX run_listing ON run (started, id, recipe, status, severity, host);
DROP INDEX run_by_start;
CREATE TABLE schedule (
    id TEXT PRIMARY KEY, name TEXT NOT NULL, source TEXT NOT NULL, recipe TEXT NOT NULL, timing TEXT NOT NULL,
    timeout DOUBLE PRECISION NOT NULL, claimed DOUBLE PRECISION NOT NULL, next_due DOUBLE PRECISION NOT NULL,
    retired DOUBLE PRECISION, last_status TEXT, last_detail TEXT, last_run TEXT,
    last_finished DOUBLE PRECISION, last_success DOUBLE PRECISION);
CREATE TABLE tick (
    schedule TEXT NOT NULL REFERENCES schedule ON DELETE CASCADE, due DOUBLE PRECISION NOT NULL,
    status TEXT NOT NULL, number INTEGER NOT NULL, detail TEXT NOT NULL, claimed DOUBLE PRECISION NOT NULL,
    ready DOUBLE PRECISION NOT NULL, run TEXT, owner TEXT, started DOUBLE PRECISION, finished DOUBLE PRECISION,
    PRIMARY KEY (schedule, due));
CREATE INDEX tick_by_due ON tick (due);
CREATE INDEX tick_waiting ON tick (schedule, due) WHERE status = 'waiting';
CREATE INDEX tick_running ON tick (schedule) WHERE status = 'running';
CREATE TABLE task (
    id TEXT PRIMARY KEY, recipe TEXT NOT NULL, queue TEXT NOT NULL, status TEXT NOT NULL, request TEXT NOT NULL,
    timeout DOUBLE PRECISION, owner TEXT NOT NULL, attempts INTEGER NOT NULL, error TEXT NOT NULL,
    created DOUBLE PRECISION NOT NULL, started DOUBLE PRECISION, finished DOUBLE PRECISION,
    timed_out INTEGER NOT NULL DEFAULT 0);
CREATE INDEX task_pending ON task (status, queue, created) WHERE finished IS NULL;
CREATE INDEX task_by_end ON task (finished) WHERE finished IS NOT NULL;
CREATE TABLE task_event (
    task TEXT NOT NULL REFERENCES task ON DELETE CASCADE, number INTEGER NOT NULL, kind TEXT NOT NULL,
    data TEXT NOT NULL, PRIMARY KEY (task, number));
CREATE TABLE metric (
    name TEXT NOT NULL, label TEXT NOT NULL, part TEXT NOT NULL, value DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (name, part, label));
CREATE TABLE note (
    book TEXT NOT NULL, name TEXT NOT NULL, text TEXT NOT NULL, saved DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (book, name));

INSERT INTO run VALUES ('00000000000000b1', 'r', '', 'crashed', $THEN, NULL, NULL, NULL, 'web', NULL,
'{"recipe": "r.yaml", "folder": "$HERE", "file": "$HERE/r.yaml",
  "files": {"$HERE/r.yaml": {"digest": "$DIGEST", "text": $RECIPE}}, "calls": [], "today": "2027-01-02",
  "vars": {"who": "Ada"}, "withheld_vars": [], "secret_vars": [], "to": [], "withheld_to": [], "to_if_mr": "",
  "ping": "", "mr_url": "", "settings_file": "", "python_path": [], "allow": [], "basis": "e3b0c44298fc1c14",
  "committed": null}');
INSERT INTO step VALUES ('00000000000000b1', 1, 'step1', 'ok', 1, 0.02, $THEN, '{"output":"Ada of old"}');
INSERT INTO task VALUES ('00000000000000b2', 'r.yaml', '$HERE', 'queued',
'{"recipe":"r.yaml","vars":{"who":"Bo"},"to":[],"to_if_mr":"","ping":"","mr_url":"","settings_file":null,
  "python_path":[],"dry_run":false,"debug":false,"verbose":false,"run_id":"00000000000000b2","resume":true,
  "retry":false,"attended":false,"allow":[]}', NULL, '', 0, '', $THEN, NULL, NULL, 0);
INSERT INTO metric VALUES ('workflow', 'success', '', 40), ('step_duration_seconds', 'old', '0.025', 2);
INSERT INTO note VALUES ('memory/', 'host', 'db-7', $THEN);
INSERT INTO schedule VALUES ('$SCHEDULE', 'nightly', '$HERE/agent_reach.yaml', 'r.yaml', 'At 03:00 every day (UTC)',
    3600, $THEN, $THEN + 86400, NULL, 'timeout', '', NULL, $THEN, NULL);
INSERT INTO tick VALUES ('$SCHEDULE', $THEN, 'missed', 3, '', $THEN, $THEN, NULL, NULL, NULL, NULL);
"""


def test_a_version_2_store_opens_whole(folder, model):
    timetable = "schedules: [{name: nightly, recipe: r.yaml, cron: '0 3 * * *', timezone: UTC, vars: {who: Cy}}]"
    folder.write({"r.yaml": RECIPE, "agent_reach.yaml": f"{timetable}\nagent: {{memory: true}}"})
    blanks = {
        "$THEN": str(int(time.time()) - 3600),
        "$HERE": str(folder.path),
        "$DIGEST": hashed(RECIPE),
        "$RECIPE": json.dumps(RECIPE),
        "$SCHEDULE": f"nightly@{hashed(str(folder.path / 'agent_reach.yaml'))[:8]}",
    }
    script = test_version_1.FROZEN.partition("INSERT")[0] + FROZEN
    for blank, value in blanks.items():
        script = script.replace(blank, value)
    store_file(folder).parent.mkdir()
    with closing(sqlite3.connect(store_file(folder))) as db:
        db.executescript(script)

    assert folder.reach("history", "resume", "00000000000000b1").out.startswith("Hello Ada of old")
    assert "timeout" in folder.reach("schedule", "list").out
    assert "missed" in folder.reach("schedule", "ticks", "nightly").out
    model.will(call("recall_memory"), last_said)
    assert "host: db-7" in folder.reach("run", "Recall", env=model.env()).out
    with Running(folder, "--enable-metrics") as server:
        assert server.ended("00000000000000b2")["result"]["report"]["title"] == "Hello Bo"
        counted = server.metrics()
    assert (counted["workflow_total", "success"], counted["step_duration_seconds_count", "old"]) == (43, 2)
