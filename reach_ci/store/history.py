"""Runs, their steps and their checkpoints."""

import json
import time
from collections.abc import Mapping
from typing import Any

import msgspec

from reach_ci.core.records import RunResult, StepResult
from reach_ci.core.text import clip
from reach_ci.store.database import Store

RESULT_LIMIT = 4 * 1024 * 1024

_DAY = 86_400
_PRUNED_AT_ONCE = 200
_CHECKPOINT_DAYS = 400  # Longer than any schedule's pause.


def lock_name(run_id: str) -> str:
    """A run holds this lock while it lives."""
    return f"run-{run_id}"


def begin(store: Store, run_id: str, recipe: str, job: str) -> None:
    values = (run_id, recipe, job, time.time())
    store.query("INSERT INTO run (id, recipe, job, status, started) VALUES (?, ?, ?, 'running', ?)", *values)


def add_step(store: Store, run_id: str, number: int, step: StepResult) -> None:
    """Without its detail, which may hold a secret that the redactor learns of only later."""
    values = (run_id, number, step.name, step.status, step.attempts, step.seconds)
    store.query("INSERT INTO step (run, number, name, status, attempts, seconds) VALUES (?, ?, ?, ?, ?, ?)", *values)


def save_result(store: Store, result: RunResult, *, finished: bool) -> None:
    title = clip(result.report.title, 1000) if result.report else None
    status, when = (result.status, time.time()) if finished else ("running", None)
    values = (title, _bounded(result), status, when, result.run_id)
    store.query("UPDATE run SET title = ?, result = ?, status = ?, finished = ? WHERE id = ?", *values)


def _bounded(result: RunResult) -> str:
    if len(text := _as_json(result)) <= RESULT_LIMIT:
        return text
    note = {"cut": "too large for the history"}
    report = result.report and msgspec.structs.replace(
        result.report,
        body=clip(result.report.body, RESULT_LIMIT // 2),
        footer=clip(result.report.footer, RESULT_LIMIT // 8),
        findings=result.report.findings[:500],
        data=note,
    )
    return _as_json(msgspec.structs.replace(result, outputs=note, last_output=note, report=report))


def _as_json(result: RunResult) -> str:
    """msgspec refuses half a surrogate pair, which a step's text may hold."""
    return json.dumps(msgspec.to_builtins(result), ensure_ascii=False)


def checkpoints(store: Store, job: str) -> dict[str, str]:
    return {row["name"]: row["value"] for row in store.query("SELECT name, value FROM checkpoint WHERE job = ?", job)}


def save_checkpoint(store: Store, job: str, name: str, value: str) -> None:
    store.query(
        "INSERT INTO checkpoint (job, name, value, saved) VALUES (?, ?, ?, ?)"
        " ON CONFLICT (job, name) DO UPDATE SET value = excluded.value, saved = excluded.saved",
        *(job, name, value, time.time()),
    )


def mark_crashed(store: Store) -> None:
    with store.explaining():
        for (run_id,) in store.query("SELECT id FROM run WHERE status = 'running'"):
            if not store.locks.is_held(lock_name(run_id)):
                store.query("UPDATE run SET status = 'crashed' WHERE id = ? AND status = 'running'", run_id)
                store.locks.discard(lock_name(run_id))


def prune(store: Store, keep_days: int) -> None:
    """A little at a time, so that no run pays for a backlog. A run with an unsent message stays."""
    old = """SELECT id FROM run WHERE started < ? AND status != 'running'
        AND id NOT IN (SELECT run FROM message WHERE status = 'queued') ORDER BY started LIMIT ?"""
    oldest_kept = time.time() - keep_days * _DAY
    if store.query(old, oldest_kept, 1):
        store.query(f"DELETE FROM run WHERE id IN ({old})", oldest_kept, _PRUNED_AT_ONCE)
        store.query("DELETE FROM checkpoint WHERE saved < ?", time.time() - _CHECKPOINT_DAYS * _DAY)


def recent(store: Store, limit: int, recipe: str | None) -> list[Mapping[str, Any]]:
    return store.query(
        "SELECT id, recipe, status, started, finished, title FROM run"
        " WHERE recipe = COALESCE(?, recipe) ORDER BY started DESC LIMIT ?",
        *(recipe or None, limit),
    )


def find(store: Store, prefix: str) -> list[Mapping[str, Any]]:
    """At most two runs whose id starts so."""
    return store.query("SELECT * FROM run WHERE id >= ? AND id < ? LIMIT 2", prefix, f"{prefix}~")


def result_of(store: Store, row: Mapping[str, Any]) -> RunResult:
    """For a run that never got to its report, the steps that ended."""
    if row["result"]:
        return msgspec.convert(json.loads(row["result"]), RunResult)
    rows = store.query("SELECT name, status, attempts, seconds FROM step WHERE run = ? ORDER BY number", row["id"])
    steps = [StepResult(*step) for step in rows]
    return RunResult(run_id=row["id"], recipe=row["recipe"], status="failed", steps=steps)
