"""The page of one run."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from reach_ci.core.markup import one_line
from reach_ci.core.records import StepResult
from reach_ci.core.stored_json import from_json, to_json
from reach_ci.formats.layout import by_severity
from reach_ci.runs.resume_plan import Plan
from reach_ci.runs.saved_output import unpack
from reach_ci.server.dashboard import next_step
from reach_ci.server.own_work import OwnWork
from reach_ci.store import command_logs, history, jobs, outbox, overview, queued_runs, schedules
from reach_ci.store.database import Store
from reach_ci.store.overview import Row


class NoSuchRun(Exception):
    pass


class StepBar(NamedTuple):
    """`start` counts from the start of the run."""

    start: float
    seconds: float


def read(store: Store, own: OwnWork | None, prefix: str) -> dict[str, Any]:
    row = _find(store, one_line(prefix).lower())
    result = history.result_of(store, row)
    # The outbox says how things stand now: a later run may have sent what this one could not.
    messages = outbox.of_run(store, row["id"])
    labels = {message.label for message in messages}
    findings = result.report.findings if result.report else []
    of_tick = schedules.of_run(store, row["id"])
    schedule = next((each for each in schedules.standings(store) if each.id == of_tick), None) if of_tick else None
    in_flight = history.steps_in_flight(store, row["id"]) if row["status"] in ("running", "crashed") else {}
    # While a run is resumed, its result is still that of the attempt before.
    ended = [step for step, _ in history.steps(store, row["id"]).values()] if in_flight else result.steps
    return {
        "run": row,
        "status": overview.shown_status(store, row["id"]),
        "job": jobs.find(store, row["job"]),
        "schedule": schedule,
        "next_step": next_step.after(store, own, row, schedule),
        "vars": _vars(row),
        "logs": command_logs.of_run(store, row["id"]),
        "result": result,
        "findings": [finding for _, group in by_severity(findings) for finding in group],
        **_timeline(row, ended, overview.step_starts(store, row["id"]), in_flight),
        "messages": messages,
        "receipts": [receipt for receipt in result.deliveries if receipt.to not in labels],
    }


def _find(store: Store, prefix: str) -> Row:
    rows = history.find(store, prefix)
    if len(rows) == 1:
        return rows[0]
    if rows:
        raise NoSuchRun(f'Several runs start with "{prefix}".')
    if task := queued_runs.find(store, prefix):
        raise NoSuchRun(f"The history has no run of this task, whose status is {task.status}. {task.error}")
    raise NoSuchRun(f'There is no run "{prefix}". It may have been pruned from the history.')


def _vars(run: Row) -> list[tuple[str, str, str]]:
    """Each name, its value, and a word on that. A run that has succeeded keeps none."""
    if not run["plan"] or next_step.is_a_command(run):
        return []
    plan = from_json(run["plan"], Plan)

    def shown(values: dict[str, Any], note: str) -> list[tuple[str, str, str]]:
        plain = ((name, unpack(value)) for name, value in values.items())
        return [(name, value if isinstance(value, str) and value else to_json(value), note) for name, value in plain]

    withheld = [(name, "", "not stored, as it may be secret") for name in plan.withheld_vars]
    return [*shown(plan.vars, ""), *withheld, *shown(plan.defaults, "default")]


def _timeline(
    run: Row, steps: Sequence[StepResult], starts: dict[str, float], in_flight: dict[str, float]
) -> dict[str, Any]:
    """A step whose start was not stored follows the one before it. `rest` is any long time after the last step."""
    origin = min([run["started"], *starts.values()])
    bars, reached = [], 0.0
    for step in steps:
        start = starts[step.name] - origin if step.name in starts else reached
        bars.append((step, StepBar(start, step.seconds)))
        reached = max(reached, start + step.seconds)
    end = time.time() if run["status"] == "running" else run["finished"] or origin
    seconds = max(end - origin, reached, 0.001)
    rest = StepBar(reached, seconds - reached)
    is_long = bars and not in_flight and rest.seconds > max(seconds / 10, 0.1)
    return {
        "bars": bars,
        "in_flight": [(name, StepBar(start - origin, max(end - start, 0))) for name, start in in_flight.items()],
        "seconds": seconds,
        "rest": rest if is_long else None,
    }
