"""What is added to a run that stands in for a command: it is due at some time, and starts whatever is broken."""

import time
from contextlib import ExitStack
from typing import NamedTuple

from msgspec import structs

from reach_ci.alerts import raising, sightings, sources
from reach_ci.calls.context import Context
from reach_ci.config.project import Project
from reach_ci.core.alert_records import Alert
from reach_ci.core.checkpoints import Checkpoints
from reach_ci.core.deadline import Deadline
from reach_ci.core.errors import Cancelled, FileFaults, ReachError, explain
from reach_ci.core.events import Listener
from reach_ci.core.foreground import Foreground
from reach_ci.engine.recipe.plan import Recipe
from reach_ci.llm.pool import ModelPool
from reach_ci.redaction.redactor import Redactor
from reach_ci.redaction.speaker import speaker
from reach_ci.runs.job_store import JobStore
from reach_ci.runs.prepare import Prepared, check_vars, prepare
from reach_ci.runs.request import RunRequest
from reach_ci.store import alerts, contacts, due_times
from reach_ci.store.database import Store
from reach_ci.store.due_times import DueTime
from reach_ci.store.errors import StoreError


class Watch(NamedTuple):
    foreground: Foreground
    due: DueTime | None = None


def prepare_regardless(
    recipe: Recipe, request: RunRequest, redactor: Redactor, deadline: Deadline, listener: Listener, cleanup: ExitStack
) -> tuple[Prepared, str]:
    """Without the settings or destinations that are broken, and with what is wrong with them."""
    try:
        return prepare(recipe, request, redactor, deadline, listener, cleanup), ""
    except Cancelled:
        raise
    except (ReachError, OSError) as error:
        problem = explain(error)
    from reach_ci.runs.notice import what_can_be_read

    settings, targets = what_can_be_read(request, redactor)
    values, faults = check_vars(recipe, request.vars, settings.environment, redactor)
    if faults:
        raise FileFaults(faults)
    say = speaker(redactor, listener)
    context = Context(
        run_id=request.run_id,
        settings=settings,
        project=Project.at(),
        redactor=redactor,
        models=ModelPool(redactor, say, None),
        deadline=deadline,
        say=say,
        show=listener,
        checkpoints=Checkpoints(),
        attended=request.attended,
    )
    return Prepared(recipe, values, [], targets, context), redactor.text(problem)


def note_start(watch: Watch, job_store: JobStore, prepared: Prepared, problem: str) -> None:
    """A run by hand leaves what the crontab's line has said of the job, unless it says when that is due."""
    job, context = job_store.job.id, prepared.context
    is_by_hand = context.attended and not watch.due

    def write(store: Store) -> None:
        if is_by_hand:
            due_times.make_up_for(store, job)
            return
        if watch.due:
            due_times.put(store, job, watch.due)
        elif due_times.drop(store, job):
            contacts.drop(store, job)
        before = job_store.book().alerts
        sighting = sightings.Sighting(source=sources.SETTINGS, found=[_alert_of(problem)] if problem else [])
        alerts.save(store, sightings.after(before, sighting, job, context.run_id, time.time()), before)

    job_store.write(write)
    if watch.due and job_store.is_real and not problem:
        from reach_ci.runs.contact import leave_contact

        try:
            leave_contact(job_store.store, job, prepared.targets, context.settings.environment)
        except StoreError as error:
            context.say("ERROR", f"Nobody can be told if this job does not run: {error}")


def _alert_of(problem: str) -> Alert:
    alert = raising.broken_off("cannot-start", problem)
    return structs.replace(alert, key="settings", rule="settings", title="its settings are wrong", severity="major")
