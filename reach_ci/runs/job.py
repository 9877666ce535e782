"""Which runs share their state."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from reach_ci.config.environment import Environment
from reach_ci.core.records import fingerprint
from reach_ci.core.stored_json import to_json
from reach_ci.delivery.target import Target
from reach_ci.engine.recipe.plan import Recipe
from reach_ci.forges.table import ci_forge


def job_of(recipe: Recipe, values: Mapping[str, Any], targets: Sequence[Target], place: str = "") -> str:
    """Runs with the same job share their state: one recipe, watching the same things for the same readers."""
    # A runner's checkout is at another path each time.
    is_anywhere = recipe.is_packaged or ci_forge(os.environ)
    watched = {
        name: sorted(value) if declaration and declaration.type == "paths" else value
        for name, value in values.items()
        if not ((declaration := recipe.vars.get(name)) and (declaration.tuning or value == declaration.default))
    }
    where = recipe.name if is_anywhere else recipe.file.resolve()
    return fingerprint(
        where, to_json(watched, sort_keys=True), *sorted(each.address for each in targets), *filter(None, [place])
    )


def place_of(recipe: Recipe, environment: Environment, queue: str | None) -> str:
    """What else parts jobs in a store that machines share. `queue` is None for a run that is not queued.

    A command may look at its machine or at the world. A queued run can land on any worker of its queue, so it must not
    matter which; a run that was started on a machine belongs to that one, unless it is a runner that comes and goes.
    """
    stays_here = queue is None and not ci_forge(os.environ)
    if recipe.traits.inspects_host or (stays_here and recipe.traits.runs_programs):
        return f"host {environment.host}"
    return f"queue {queue}" if queue else ""
