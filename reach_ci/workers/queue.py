"""Put a run on the queue, and read what it was asked."""

from pathlib import Path

import msgspec

from reach_ci.config.environment import Environment
from reach_ci.core.errors import UsageError
from reach_ci.core.stored_json import from_json, to_json
from reach_ci.engine.recipe.load import current_recipe
from reach_ci.engine.recipe.variables import resolve_vars
from reach_ci.redaction.redactor import Redactor
from reach_ci.runs.request import RunRequest, new_run_id
from reach_ci.runs.resume_plan import Plan
from reach_ci.store import queued_runs
from reach_ci.store.database import Store
from reach_ci.store.sealing import seal, unseal
from reach_ci.workers.postgres_queue import defer


class QueueFull(Exception):
    pass


def stored_name(store: Store, queue: str) -> str:
    """One machine has no hosts to pin to. There the folder decides, because it decides the recipes and settings."""
    return queue if store.is_shared else str(Path.cwd())


def submit(
    store: Store,
    request: RunRequest,
    *,
    queue: str = "",
    timeout: float | None = None,
    limit: int | None = None,
    lane: str = "",
) -> str:
    """The queued run's id, which is the request's `run_id` if it has one; submitting that again does nothing.

    `timeout` counts from each start of the run. With `limit` runs waiting on this queue, it raises `QueueFull`.
    The runs of one `lane` go one at a time, and a new one takes the place of any that waits.
    """
    run_id = request.run_id or new_run_id()
    stored = to_json(msgspec.structs.replace(request, run_id=run_id, resume=True, attended=False))
    if (request.vars or request.to or request.ping) and _holds_a_secret(request, environment := Environment.of()):
        stored = seal(stored, run_id, store, environment)
    name = stored_name(store, queue)
    with store.transaction():
        if queued_runs.find(store, run_id):
            return run_id
        if lane:
            queued_runs.drop_overtaken(store, lane, run_id)
        if limit is not None and queued_runs.waiting(store, name) >= limit:
            raise QueueFull
        if queued_runs.add(store, run_id, request.recipe, name, stored, timeout, lane) and store.is_shared:
            defer(store, run_id, queue, lock=lane or run_id)
    return run_id


def request_from(store: Store, run_id: str, stored: str) -> RunRequest:
    return from_json(unseal(stored, run_id, store), RunRequest)


def _holds_a_secret(request: RunRequest, environment: Environment) -> bool:
    """Whatever the history would withhold. Other requests stay readable, so that they need no key."""
    try:
        recipe = current_recipe(request.recipe, request.python_path)
        recipe.document.raise_faults()
    except UsageError:
        return True  # The worker may have the recipe that says which vars are secret.
    redactor = Redactor()
    redactor.add_named([environment.process, environment.dotenv])
    resolve_vars(recipe, request.vars, environment, redactor)
    plan = Plan.of(request, recipe, "", redactor)
    # A destination's or a monitor's address is all that it takes to post there.
    return bool(plan.withheld_vars or request.ping or any("=" in each for each in request.to))
