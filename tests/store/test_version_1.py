"""A store as version 1 wrote it. This text and these hashes never change: later versions must open it whole."""

import hashlib
import json
import sqlite3
import time
from contextlib import closing

from tests.fakes.hacker_news import FakeHackerNews
from tests.store.support import as_vars, runs, store_file

FROZEN = """
PRAGMA journal_mode = wal;
PRAGMA user_version = 1;
CREATE TABLE run (
    id TEXT PRIMARY KEY, recipe TEXT NOT NULL, job TEXT NOT NULL, status TEXT NOT NULL,
    started DOUBLE PRECISION NOT NULL, finished DOUBLE PRECISION, title TEXT, result TEXT);
CREATE INDEX run_by_start ON run (started);
CREATE INDEX run_in_progress ON run (id) WHERE status = 'running';
CREATE TABLE step (
    run TEXT NOT NULL REFERENCES run ON DELETE CASCADE, number INTEGER NOT NULL, name TEXT NOT NULL,
    status TEXT NOT NULL, attempts INTEGER NOT NULL, seconds DOUBLE PRECISION NOT NULL, PRIMARY KEY (run, number));
CREATE TABLE checkpoint (
    job TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, saved DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (job, name));
CREATE TABLE message (
    id INTEGER PRIMARY KEY AUTOINCREMENT, run TEXT NOT NULL REFERENCES run ON DELETE CASCADE,
    address TEXT NOT NULL, label TEXT NOT NULL, status TEXT NOT NULL, created DOUBLE PRECISION NOT NULL,
    tried DOUBLE PRECISION NOT NULL, attempts INTEGER NOT NULL, detail TEXT NOT NULL,
    target TEXT NOT NULL, parts TEXT NOT NULL);
CREATE INDEX message_by_run ON message (run);
CREATE INDEX message_by_status ON message (status, address);

INSERT INTO run VALUES ('00000000000000a1', 'disk-check', '$DISK_JOB', 'failed', $THEN, $THEN + 1, 'web: / is 91% full',
'{"run_id": "00000000000000a1", "recipe": "disk-check", "status": "failed",
  "steps": [{"name": "measure", "status": "ok", "attempts": 1, "seconds": 0.02, "detail": ""}],
  "outputs": {}, "last_output": {"advice": null}, "usage": {"calls": 0, "input_tokens": 0, "output_tokens": 0},
  "report": {"title": "web: / is 91% full", "severity": "major", "body": "- New: / is 91% full", "footer": "",
    "findings": [{"rule": "space", "severity": "major", "title": "/ is 91% full", "body": "9 GiB is free.",
      "path": "/", "line": null, "fingerprint": "$FINDING", "end_line": null, "old_line": null, "quote": "",
      "suggestion": null}],
    "data": {}, "mr": {"memory": {}, "keep_open": []}},
  "deliveries": [{"to": "webhook", "status": "queued", "detail": "503"}],
  "errors": ["delivery to webhook failed: 503"], "worth_sending": true}');
INSERT INTO step VALUES ('00000000000000a1', 1, 'measure', 'ok', 1, 0.02);
INSERT INTO checkpoint VALUES
    ('$DISK_JOB', '/changes',
        '{"$FINDING":{"severity":"major","title":"/ is 91% full","path":"/","told":$THEN}}', $THEN),
    ('$DISK_JOB', '/measure', '{"/":[[$THEN,4096]]}', $THEN),
    ('$NEWS_JOB', '/stories', '[101,102]', $THEN);
INSERT INTO message VALUES (1, '00000000000000a1', '$ADDRESS', 'webhook', 'queued', $THEN, $THEN, 1, '503',
'{"chat_id": "", "keyword": "", "kind": "webhook", "label": "webhook", "recipients": [], "secret": "", "smtp": null,
  "url": "$URL"}', '["{\\"title\\": \\"web: / is 91% full\\"}"]');
"""


def hashed(*parts):
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def test_a_version_1_store_opens_whole(folder, inbox, serve):
    news, then = serve(FakeHackerNews()), int(time.time()) - 3600
    address = hashed("webhook", inbox.url, "")
    blanks = {
        "$THEN": str(then),
        "$URL": inbox.url,
        "$ADDRESS": address,
        "$FINDING": hashed("space", "/"),
        "$DISK_JOB": hashed("disk-check", '{"checks": ["space"], "paths": ["/"]}', address),
        "$NEWS_JOB": hashed("hn-digest", f'{{"api_url": "{news.api_url}"}}', address),
    }
    script = FROZEN
    for blank, value in blanks.items():
        script = script.replace(blank, value)
    store_file(folder).parent.mkdir()
    with closing(sqlite3.connect(store_file(folder))) as db:
        db.executescript(script)

    def run(recipe, **values):
        assert folder.reach("recipe", "run", recipe, "--to", f"webhook={inbox.url}", *as_vars(values)).code == 0

    assert "[major] / is 91% full" in folder.reach("history", "show", "00000000000000a1").out
    run("disk-check", paths="/", checks="space", warn=0, critical=101)
    assert inbox.titles == ["web: / is 91% full"]
    assert runs(folder)[-1]["deliveries"][0]["status"] == "sent"
    with closing(sqlite3.connect(store_file(folder))) as db:
        [(samples,)] = db.execute("SELECT value FROM checkpoint WHERE name = '/measure'")
    first, _ = json.loads(samples)["/"]
    assert first == [then, 4096]
    run("hn-digest", api_url=news.api_url, count=3)
    assert [story["id"] for story in inbox.taken[1]["report"]["data"]["stories"]] == [103]
