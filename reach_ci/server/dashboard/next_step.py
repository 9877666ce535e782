"""What to do about a run that failed or crashed."""

import shlex
from typing import NamedTuple

from reach_ci.core.errors import UsageError
from reach_ci.scheduler import command as command_recipe
from reach_ci.server.own_work import OwnWork
from reach_ci.store import overview, queued_runs
from reach_ci.store.database import Store
from reach_ci.store.overview import Row
from reach_ci.store.schedules import Standing


class NextStep(NamedTuple):
    """`command` does it in a terminal, on `host` if that matters.

    `resumable` and `runnable` are the ids for this server's buttons. `obstacle` says why it cannot resume the run.
    """

    words: str
    command: str = ""
    host: str = ""
    resumable: str = ""
    runnable: str = ""
    obstacle: str = ""


def is_a_command(run: Row) -> bool:
    """Its command line is not stored, and it has no step to go on from."""
    return bool(run["recipe"] == command_recipe.RECIPE)


def after(store: Store, own: OwnWork | None, run: Row, schedule: Standing | None) -> NextStep | None:
    """`run` is its whole row."""
    if overview.shown_status(store, run["id"]) not in ("failed", "crashed"):
        return None
    if (queued_run := queued_runs.find(store, run["id"])) and not queued_run.finished:
        return NextStep("A worker will take it up again.")
    if run["is_superseded"] and not run["lacks_only_delivery"]:
        return NextStep("Its job has worked since, so nothing is left to do.")
    host = run["host"] if store.is_shared else ""
    runnable = schedule.id if own and schedule and schedule.id in own.schedules() else ""
    if not run["plan"] or is_a_command(run):
        if run["lacks_only_delivery"]:
            return NextStep("Its report is kept, and a later run sends it.")
        if not schedule:
            return NextStep("Mend the cause. Then start it again in the same way, or wait for its next run.")
        command = f"agent-reach schedule fire {shlex.quote(schedule.name)} --now"
        return NextStep("Mend the cause, then run it again.", command, runnable=runnable)
    words = (
        "Its report is kept, and a later run sends it. Once the destination works, resuming sends it at once."
        if run["lacks_only_delivery"]
        else "Mend the cause, then resume it. The steps that finished are not repeated."
    )
    step = NextStep(words, f"agent-reach history resume {run['id']}", host, runnable=runnable)
    if not own:
        return step
    try:
        own.resumption(store, run)
    except UsageError as error:
        return step._replace(obstacle=str(error))
    return step._replace(resumable=run["id"])
