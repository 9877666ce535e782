"""Runs, their steps and their checkpoints."""

import json
import math
import os
import time
from collections.abc import Mapping
from typing import Any

import msgspec

from reach_ci.core.records import RunResult, StepResult, worst
from reach_ci.core.stored_json import from_json, without_defaults
from reach_ci.core.text import clip
from reach_ci.store import alerts, jobs, kept_outputs, queued_runs, quiet_runs
from reach_ci.store.database import Store

RESULT_LIMIT = 4 * 1024 * 1024

_IN_STEPS = "outputs_in_steps"
_CAUSE_LENGTH = 2000
_LONG_ROW = 500
_DAY = 86_400
_PRUNED_AT_ONCE = 200
_TIDY_SECONDS = 5
_STATE_DAYS = 400  # Longer than any schedule's pause.


def lock_name(run_id: str) -> str:
    """A run holds this lock while it lives."""
    return f"run-{run_id}"


def begin(store: Store, run_id: str, recipe: str, job: str, plan: str | None = None, host: str = "") -> None:
    """A run that is resumed keeps its start, and adds the time for which it lay still to `paused`."""
    last_sign = "COALESCE(run.finished, (SELECT MAX(step.started + seconds) FROM step WHERE step.run = run.id))"
    pause = f"CASE WHEN run.status = 'running' THEN 0 ELSE excluded.started - COALESCE({last_sign}, run.started) END"
    store.query(
        "INSERT INTO run (id, recipe, job, status, started, host, plan) VALUES (?, ?, ?, 'running', ?, ?, ?)"
        " ON CONFLICT (id) DO UPDATE SET job = excluded.job, status = 'running', finished = NULL,"
        f" host = excluded.host, plan = excluded.plan, is_superseded = 0, cause = '', paused = run.paused + {pause}",
        *(run_id, recipe, job, time.time(), host or os.uname().nodename, plan),
    )


def save_plan(store: Store, run_id: str, plan: str | None) -> None:
    store.query("UPDATE run SET plan = ? WHERE id = ?", plan, run_id)


def begin_step(store: Store, run_id: str, number: int, name: str) -> None:
    """One that an earlier attempt finished, and that runs again only for its output, keeps its row."""
    store.query(
        "INSERT INTO step (run, number, name, status, attempts, seconds, started) VALUES (?, ?, ?, 'running', 0, 0, ?)"
        " ON CONFLICT (run, number) DO NOTHING",
        *(run_id, number, name, time.time()),
    )


def steps_in_flight(store: Store, run_id: str) -> dict[str, float]:
    """When each began. Of a crashed run, those that it died in."""
    query = "SELECT name, started FROM step WHERE run = ? AND status = 'running' ORDER BY number"
    return {row["name"]: row["started"] for row in store.query(query, run_id)}


def drop_steps_in_flight(store: Store, run_id: str) -> None:
    store.query("DELETE FROM step WHERE run = ? AND status = 'running'", run_id)


def where_it_died(store: Store, run_id: str) -> str:
    """The end of a sentence such as "it was killed"."""
    if in_flight := steps_in_flight(store, run_id):
        return f" in step {' and '.join(in_flight)}"
    return "".join(f" after step {step.name}" for step, _ in list(steps(store, run_id).values())[-1:])


def add_step(store: Store, run_id: str, number: int, step: StepResult, saved: str | None = None) -> None:
    """Without its detail, which may hold a secret that the redactor learns of only later."""
    store.query(
        "INSERT INTO step (run, number, name, status, attempts, seconds, started, saved)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (run, number) DO UPDATE SET status = excluded.status,"
        " attempts = excluded.attempts, seconds = excluded.seconds, started = excluded.started, saved = excluded.saved",
        *(run_id, number, step.name, step.status, step.attempts, step.seconds, time.time() - step.seconds, saved),
    )


def steps(store: Store, run_id: str) -> dict[int, tuple[StepResult, str | None]]:
    """By number: how each step ended, and what was saved of it."""
    query = (
        "SELECT number, saved, name, status, attempts, seconds FROM step WHERE run = ? AND status != 'running'"
        " ORDER BY number"
    )
    return {number: (StepResult(*step), saved) for number, saved, *step in store.query(query, run_id)}


def drop_step(store: Store, run_id: str, number: int) -> None:
    """With what it printed, which would pass for the output of its next attempt."""
    for table in ("step", "command_log"):
        store.query(f"DELETE FROM {table} WHERE run = ? AND number = ?", run_id, number)


def erase_saved(store: Store, run_id: str, number: int | None = None) -> None:
    """Of one step, or of all. A long row is written anew, as one that shrinks leaves its page empty for good."""
    chosen = "run = ? AND number = COALESCE(?, number)"
    columns = "run, number, name, status, attempts, seconds, started"
    with store.transaction(alone=False):
        long = f"DELETE FROM step WHERE {chosen} AND LENGTH(saved) > ? RETURNING {columns}"
        rows = store.query(long, run_id, number, _LONG_ROW)
        store.query(f"UPDATE step SET saved = NULL WHERE {chosen}", run_id, number)
        for row in rows:
            store.query(f"INSERT INTO step ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?)", *row)


def save_result(store: Store, result: RunResult, *, finished: bool, plan: str | None = None) -> None:
    report = result.report
    title = clip(report.title, 1000) if report else None
    severity = (worst(report.findings) if report.findings else "") if report else None
    status, when = (result.status, time.time()) if finished else ("running", None)
    # Only the steps of a run that has failed keep their outputs.
    rest, numbers = kept_outputs.left_to_the_steps(store, result) if plan and result.errors else (result, {})
    text = _bounded(quiet_runs.thinned(store, rest), numbers)
    store.query(
        "UPDATE run SET title = ?, severity = ?, result = ?, status = ?, finished = ?, plan = ?, cause = ?,"
        " lacks_only_delivery = ? WHERE id = ?",
        *(title, severity, text, status, when, plan, clip("\n".join(result.errors), _CAUSE_LENGTH)),
        *(int(_lacks_only_delivery(store, result)), result.run_id),
    )


def _lacks_only_delivery(store: Store, result: RunResult) -> bool:
    """Whether each of its errors is of a message in the outbox, which any later run may send."""
    unsent = [receipt.to for receipt in result.deliveries if receipt.status in ("failed", "queued")]
    if not unsent or len(unsent) != len(result.errors):
        return False
    return {row[0] for row in store.query("SELECT label FROM message WHERE run = ?", result.run_id)} >= set(unsent)


def _bounded(result: RunResult, in_steps: dict[str, int]) -> str:
    if len(text := _as_json(result, in_steps)) <= RESULT_LIMIT:
        return text
    note = {"cut": "too large for the history"}
    report = result.report and msgspec.structs.replace(
        result.report,
        body=clip(result.report.body, RESULT_LIMIT // 2),
        footer=clip(result.report.footer, RESULT_LIMIT // 8),
        findings=result.report.findings[:500],
        data=note,
    )
    traces = [msgspec.structs.replace(trace, entries=trace.entries[-10:]) for trace in result.traces[:20]]
    return _as_json(msgspec.structs.replace(result, outputs=note, last_output=note, report=report, traces=traces), {})


def _as_json(result: RunResult, in_steps: dict[str, int]) -> str:
    """msgspec refuses half a surrogate pair, which a step's text may hold."""
    data = msgspec.to_builtins(without_defaults(result)) | ({_IN_STEPS: in_steps} if in_steps else {})
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))


def checkpoints(store: Store, job: str) -> dict[str, str]:
    rows = store.query("SELECT name, value FROM checkpoint WHERE job = ? AND name != ?", job, quiet_runs.CHECKPOINT)
    return {row["name"]: row["value"] for row in rows}


def save_checkpoint(store: Store, job: str, name: str, value: str) -> None:
    store.query(
        "INSERT INTO checkpoint (job, name, value, saved) VALUES (?, ?, ?, ?)"
        " ON CONFLICT (job, name) DO UPDATE SET value = excluded.value, saved = excluded.saved",
        *(job, name, value, time.time()),
    )


def is_time_to(store: Store, chore: str) -> bool:
    """In a process that does many runs, most skip a chore."""
    if is_due := time.monotonic() - store.done_at.get(chore, -math.inf) > _TIDY_SECONDS:
        store.done_at[chore] = time.monotonic()
    return is_due


def tidy(store: Store, keep_days: int) -> None:
    if is_time_to(store, "prune") and prune(store, keep_days):
        store.done_at.pop("prune", None)  # Or a busy server would add runs faster than it prunes them.


def mark_crashed(store: Store, run_id: str) -> Mapping[str, Any] | None:
    """None if it has ended after all."""
    update = "UPDATE run SET status = 'crashed', cause = ? WHERE id = ? AND status = 'running'"
    cause = f"its process was killed{where_it_died(store, run_id)}"
    return next(iter(store.query(f"{update} RETURNING job, recipe, host, result, cause", cause, run_id)), None)


def oldest_kept(store: Store, keep_days: float) -> float:
    """The clock is believed once a run of a day ago agrees with it, so one wrong date erases nothing."""
    [(earlier,)] = store.query("SELECT MAX(started) FROM run WHERE started <= ?", time.time() - _DAY)
    return float(earlier + _DAY - keep_days * _DAY if earlier else 0)


def prune(store: Store, keep_days: int) -> bool:
    """Whether more is left: no run pays for a whole backlog. A run with an unsent message stays."""
    old = """SELECT id FROM run WHERE started < ? AND status != 'running'
        AND id NOT IN (SELECT run FROM message WHERE status = 'queued') ORDER BY started LIMIT ?"""
    before = oldest_kept(store, keep_days)
    queued_runs.prune(store, before)
    if not store.query(old, before, 1):
        return False
    gone = store.query(f"DELETE FROM run WHERE id IN ({old}) RETURNING id", before, _PRUNED_AT_ONCE)
    alerts.prune(store, before)
    jobs.prune(store, before, min(before, oldest_kept(store, _STATE_DAYS)))
    return len(gone) == _PRUNED_AT_ONCE


def latest_of(store: Store, job: str) -> str | None:
    return next(
        (row[0] for row in store.query("SELECT id FROM run WHERE job = ? ORDER BY started DESC LIMIT 1", job)), None
    )


def recent(store: Store, limit: int, recipe: str | None, job_name: str | None = None) -> list[Mapping[str, Any]]:
    of_the_job = "AND job IN (SELECT id FROM job WHERE name = ?)" if job_name else ""
    return store.query(
        "SELECT id, recipe, job, status, started, finished, title FROM run"
        f" WHERE recipe = COALESCE(?, recipe) {of_the_job} ORDER BY started DESC LIMIT ?",
        *(recipe or None, *filter(None, [job_name]), limit),
    )


def find(store: Store, prefix: str) -> list[Mapping[str, Any]]:
    """At most two runs whose id starts so."""
    return store.query("SELECT * FROM run WHERE id >= ? AND id < ? LIMIT 2", prefix, f"{prefix}~")


def has(store: Store, run_id: str) -> bool:
    return bool(store.query("SELECT 1 FROM run WHERE id = ?", run_id))


def exactly(store: Store, run_id: str) -> Mapping[str, Any] | None:
    return next(iter(store.query("SELECT * FROM run WHERE id = ?", run_id)), None)


def result_of(store: Store, row: Mapping[str, Any]) -> RunResult:
    """For a run that never got to its report, the steps that ended."""
    if row["result"]:
        text = row["result"]
        in_steps = json.loads(text).get(_IN_STEPS, {}) if _IN_STEPS in text else {}
        return quiet_runs.made_whole(store, row, kept_outputs.made_whole(store, from_json(text, RunResult), in_steps))
    ended = [step for step, _ in steps(store, row["id"]).values()]
    return RunResult(run_id=row["id"], recipe=row["recipe"], status="failed", steps=ended)
