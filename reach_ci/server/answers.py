"""What the API sends, as records from which its description is made too."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from fastapi import Response
from msgspec import Meta, Struct

from reach_ci.core.records import Finding, Receipt, RunResult, Severity, StepResult, Trace, Usage
from reach_ci.formats.json import result_data
from reach_ci.store import history, queued_runs
from reach_ci.store.database import Store

Time = Annotated[float, Meta(description="Seconds since 1970")]


class Problem(Struct):
    """`detail` names the cause and the cure, and repeats no value."""

    detail: str


class Health(Struct):
    status: Literal["ok"]
    uptime: Annotated[int, Meta(description="Seconds since the server started")]


class Accepted(Struct):
    task_id: Annotated[str, Meta(description="Also the id of its run")]


class Report(Struct):
    title: str
    severity: Severity
    markdown: str
    findings: list[Finding]
    data: dict[str, Any]


class Run(Struct):
    """The same as `--format json`."""

    run_id: str
    recipe: str
    status: Literal["ok", "failed"]
    steps: list[StepResult]
    outputs: dict[str, Any]
    usage: Usage
    report: Report | None
    deliveries: list[Receipt]
    errors: list[str]
    traces: list[Trace]


class Task(Struct):
    """`result` is null until the task has ended."""

    task_id: str
    recipe: str
    status: queued_runs.Status
    created: Time
    started: Time | None
    finished: Time | None
    result: Run | None


class Refusal(Exception):
    def __init__(self, status: int, detail: str) -> None:
        self.status = status
        self.detail = detail

    @property
    def response(self) -> Response:
        headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "5"}}
        return as_json(Problem(self.detail), self.status, headers.get(self.status))


def as_json(data: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(data), status, headers, media_type="application/json")


def run_answer(result: RunResult) -> Run:
    data = result_data(result)
    return Run(**{name: data[name] for name in Run.__struct_fields__})


def task_answer(store: Store, task: queued_runs.Task) -> Task:
    answer = None
    if task.status in ("ok", "failed"):
        row = history.exactly(store, task.id)
        # A task can fail before its run begins, or be given up while its run is unfinished.
        result = history.result_of(store, row) if row else without_steps(task.id, task.recipe, "")
        # `history resume` may since have finished it.
        if not (row and row["result"] and row["status"] in (task.status, "ok")):
            result = msgspec.structs.replace(result, status=task.status, errors=task.error.splitlines())
        answer = run_answer(result)
    times = (task.created, task.started, task.finished)
    return Task(task.id, Path(task.recipe).stem, answer.status if answer else task.status, *times, answer)


def without_steps(run_id: str, recipe: str, error: str) -> RunResult:
    return RunResult(run_id=run_id, recipe=recipe, status="failed", steps=[], errors=error.splitlines())
