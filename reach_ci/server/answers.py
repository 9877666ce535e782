"""What the API sends, as records from which its description is made too."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from reach_ci.core.records import Finding, Receipt, RunResult, Severity, StepResult, Trace, Usage
from reach_ci.formats.json import result_data
from reach_ci.store import history, queued_runs
from reach_ci.store.database import Store

if TYPE_CHECKING:
    from fastapi import Response

Time = Annotated[float, Meta(description="Seconds since 1970")]


class ProblemAnswer(Struct):
    """`detail` names the cause and the cure, and repeats no value."""

    detail: str


class Health(Struct):
    status: Literal["ok"]
    uptime: Annotated[int, Meta(description="Seconds since the server started")]


class Accepted(Struct):
    task_id: Annotated[str, Meta(description="Also the id of its run")]


class ReportAnswer(Struct):
    title: str
    severity: Severity
    markdown: str
    findings: list[Finding]
    data: dict[str, Any]


class RunAnswer(Struct):
    """The same as `--format json`."""

    run_id: str
    recipe: str
    status: Literal["ok", "failed"]
    steps: list[StepResult]
    outputs: dict[str, Any]
    usage: Usage
    report: ReportAnswer | None
    deliveries: list[Receipt]
    errors: list[str]
    traces: list[Trace]


class TaskAnswer(Struct):
    """`result` is null until the task has ended."""

    task_id: str
    recipe: str
    status: queued_runs.Status
    created: Time
    started: Time | None
    finished: Time | None
    result: RunAnswer | None


class RequestRefused(Exception):
    def __init__(self, status: int, detail: str) -> None:
        self.status = status
        self.detail = detail

    @property
    def response(self) -> "Response":
        headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "5"}}
        return as_json(ProblemAnswer(self.detail), self.status, headers.get(self.status))


def as_json(data: object, status: int = 200, headers: dict[str, str] | None = None) -> "Response":
    from fastapi import Response  # The MCP server refuses requests too, and does without the extra [server].

    return Response(msgspec.json.encode(data), status, headers, media_type="application/json")


def run_answer(result: RunResult) -> RunAnswer:
    data = result_data(result)
    return RunAnswer(**{name: data[name] for name in RunAnswer.__struct_fields__})


def task_answer(store: Store, queued_run: queued_runs.QueuedRun) -> TaskAnswer:
    answer = None
    if queued_run.status in ("ok", "failed"):
        row = history.exactly(store, queued_run.id)
        # A task can fail before its run begins, or be given up while its run is unfinished.
        result = history.result_of(store, row) if row else without_steps(queued_run.id, queued_run.recipe, "")
        # `history resume` may since have finished it.
        if not (row and row["result"] and row["status"] in (queued_run.status, "ok")):
            result = msgspec.structs.replace(result, status=queued_run.status, errors=queued_run.error.splitlines())
        answer = run_answer(result)
    times = (queued_run.created, queued_run.started, queued_run.finished)
    return TaskAnswer(
        queued_run.id, Path(queued_run.recipe).stem, answer.status if answer else queued_run.status, *times, answer
    )


def without_steps(run_id: str, recipe: str, error: str) -> RunResult:
    return RunResult(run_id=run_id, recipe=recipe, status="failed", steps=[], errors=error.splitlines())
