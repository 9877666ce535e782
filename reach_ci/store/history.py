"""Runs, their steps and their checkpoints."""

import time
from collections.abc import Mapping
from typing import Any

import msgspec
from peewee import SQL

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
    with store.writing():
        store.run.insert(id=run_id, recipe=recipe, job=job, status="running", started=time.time()).execute()


def add_step(store: Store, run_id: str, number: int, step: StepResult) -> None:
    """Without its detail, which may hold a secret that the redactor learns of only later."""
    values = (run_id, number, step.name, step.status, step.attempts, step.seconds)
    store.execute("INSERT INTO step (run, number, name, status, attempts, seconds) VALUES (?, ?, ?, ?, ?, ?)", values)


def save_result(store: Store, result: RunResult, *, finished: bool) -> None:
    title = result.report.title if result.report else None
    ending = {"status": result.status, "finished": time.time()} if finished else {}
    with store.writing():
        store.run.update(title=title, result=_bounded(result), **ending).where(store.run.id == result.run_id).execute()


def _bounded(result: RunResult) -> str:
    text = msgspec.json.encode(result).decode()
    if len(text) <= RESULT_LIMIT:
        return text
    note = {"cut": "too large for the history"}
    report = result.report and msgspec.structs.replace(
        result.report,
        body=clip(result.report.body, RESULT_LIMIT // 2),
        findings=result.report.findings[:500],
        data=note,
    )
    return msgspec.json.encode(msgspec.structs.replace(result, outputs=note, last_output=note, report=report)).decode()


def checkpoints(store: Store, job: str) -> dict[str, bytes]:
    with store.reading():
        return {
            row["name"]: row["value"].encode() for row in store.checkpoint.select().where(store.checkpoint.job == job)
        }


def save_checkpoints(store: Store, job: str, values: Mapping[str, bytes]) -> None:
    with store.writing():
        for name, value in values.items():
            store.checkpoint.replace(job=job, name=name, value=value.decode(), saved=time.time()).execute()


def mark_crashed(store: Store) -> None:
    with store.reading():
        # A literal, not a parameter, lets SQLite use the partial index.
        running = [row["id"] for row in store.run.select(store.run.id).where(SQL("status = 'running'"))]
    for run_id in (each for each in running if not store.locks.is_held(lock_name(each))):
        with store.writing():
            store.run.update(status="crashed").where(
                (store.run.id == run_id) & (store.run.status == "running")
            ).execute()
            store.locks.discard(lock_name(run_id))


def prune(store: Store, keep_days: int) -> None:
    """A little at a time, so that no run pays for a backlog. A run with an unsent message stays."""
    run, message = store.run, store.message
    unsent = message.select(message.run).where(message.status == "queued")
    is_old = (run.started < time.time() - keep_days * _DAY) & (run.status != "running") & run.id.not_in(unsent)
    with store.reading():
        old = [row["id"] for row in run.select(run.id).where(is_old).order_by(run.started).limit(_PRUNED_AT_ONCE)]
    if old:
        with store.writing():
            run.delete().where(run.id.in_(old)).execute()
            store.checkpoint.delete().where(store.checkpoint.saved < time.time() - _CHECKPOINT_DAYS * _DAY).execute()


def recent(store: Store, limit: int, recipe: str | None) -> list[dict[str, Any]]:
    run = store.run
    query = run.select(run.id, run.recipe, run.status, run.started, run.finished, run.title)
    with store.reading():
        return list((query.where(run.recipe == recipe) if recipe else query).order_by(run.started.desc()).limit(limit))


def find(store: Store, prefix: str) -> list[dict[str, Any]]:
    """At most two runs whose id starts so."""
    with store.reading():
        return list(store.run.select().where((store.run.id >= prefix) & (store.run.id < f"{prefix}~")).limit(2))


def result_of(store: Store, row: Mapping[str, Any]) -> RunResult:
    """For a run that never got to its report, the steps that ended."""
    if row["result"]:
        return msgspec.json.decode(row["result"], type=RunResult)
    with store.reading():
        rows = list(store.step.select().where(store.step.run == row["id"]).order_by(store.step.number))
    steps = [StepResult(step["name"], step["status"], step["attempts"], step["seconds"]) for step in rows]
    return RunResult(run_id=row["id"], recipe=row["recipe"], status="failed", steps=steps)
