"""Which job a run belongs to. The runs of one job share their state and alerts."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from reach_ci.config.environment import Environment
from reach_ci.core.alert_records import Audience
from reach_ci.core.records import fingerprint
from reach_ci.core.stored_json import to_json
from reach_ci.delivery.target import Target
from reach_ci.engine.recipe.plan import Recipe
from reach_ci.forges.table import ci_forge
from reach_ci.runs.request import RunRequest
from reach_ci.store import jobs
from reach_ci.store.address import database_address
from reach_ci.store.jobs import Job


class JobPlace(Struct, frozen=True):
    """What parts jobs in a store that machines share. `queue` is None for a run that is not queued."""

    host: str
    is_shared: bool = False
    queue: str | None = None
    is_in_ci: bool = False

    def of(self, *, inspects_host: bool, runs_programs: bool) -> str:
        """A command may look at its machine or at the world.

        A queued run can land on any worker of its queue, so it must not matter which. A run that was started on a
        machine belongs to that one, unless it is a runner that comes and goes.
        """
        stays_here = self.queue is None and not self.is_in_ci
        if self.is_shared and (inspects_host or (stays_here and runs_programs)):
            return f"host {self.host}"
        return jobs.on_queue(self.queue or "") if self.is_shared else ""


class JobIdentity(Struct, frozen=True):
    """`also` are other jobs whose alerts its runs tell and clear. It takes over what is kept under `formerly`."""

    job: Job
    also: tuple[str, ...] = ()
    formerly: tuple[str, ...] = ()


def before_loading(request: RunRequest, where: JobPlace) -> JobIdentity:
    """All that the request alone says. Without a name, the job is known only by its command line."""
    recipe = os.path.splitext(os.path.basename(request.recipe))[0]
    place = where.of(inspects_host=False, runs_programs=True)
    if request.name:
        job = jobs.named(request.name, place, recipe)
    else:
        folder = "" if where.is_in_ci else os.getcwd()
        given = to_json(request.vars, sort_keys=True)
        asked = fingerprint(folder, request.recipe, given, *sorted(request.to), request.settings_file, place)
        job = Job(id=asked, name=recipe, recipe=recipe, is_watched=bool(request.to), asked=asked)
    return JobIdentity(job._replace(host=where.host))


def identity_of(
    request: RunRequest, recipe: Recipe, values: Mapping[str, Any], targets: Sequence[Target], where: JobPlace
) -> JobIdentity:
    """Its name, or else one recipe that watches the same things for the same readers."""
    early, traits = before_loading(request, where).job, recipe.traits
    place = where.of(inspects_host=traits.inspects_host, runs_programs=traits.runs_programs)
    # A runner's checkout is at another path each time.
    is_in_ci = where.is_in_ci
    watched = {
        name: sorted(value) if declaration and declaration.type == "paths" else value
        for name, value in values.items()
        if not ((declaration := recipe.vars.get(name)) and (declaration.tuning or value == declaration.default))
    }
    subject = (
        recipe.name if recipe.is_packaged or is_in_ci else recipe.file.resolve(),
        to_json(watched, sort_keys=True),
    )

    def for_readers(readers: list[str]) -> str:
        return fingerprint(*subject, *sorted(readers), *filter(None, [place]))

    by_address = for_readers([each.address for each in targets])  # As schema 2 had it.
    job = early._replace(recipe=recipe.name, is_watched=early.is_watched or traits.remembers)
    if request.name:
        # The scheduler cannot know which worker will take a tick, so its own alerts go to the job without the host.
        own = jobs.named(request.name, place).id if traits.inspects_host else early.id
        return JobIdentity(job._replace(id=own), (early.id,), (by_address,))
    names = [f"{each.label} in {'' if is_in_ci else each.origin}" if each.origin else each.address for each in targets]
    return JobIdentity(job._replace(id=for_readers(names), name=recipe.name), (), (by_address, early.id))


def by_audience(targets: Sequence[Target]) -> dict[str, Target]:
    """A job knows a destination by its label, so that a new URL is the same audience."""
    seen: Counter[str] = Counter()
    found = {}
    for target in sorted(targets, key=lambda each: (not each.origin, each.address)):
        seen[target.label] += 1
        found[target.label if seen[target.label] == 1 else f"{target.label} {seen[target.label]}"] = target
    return dict(sorted(found.items(), key=lambda pair: targets.index(pair[1])))


def audiences_of(targets: Mapping[str, Target]) -> list[Audience]:
    return [
        Audience(key, f"{key}@{fingerprint(each.origin)}" if each.origin else each.address, each.min_severity)
        for key, each in targets.items()
    ]


def placement(environment: Environment, queue: str | None) -> JobPlace:
    return JobPlace(environment.host, bool(database_address(environment)), queue, bool(ci_forge(os.environ)))
