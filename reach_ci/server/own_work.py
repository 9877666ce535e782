"""What the dashboard's buttons may start: what this server's settings name, and nothing that only the store does."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec import structs

from reach_ci.core.errors import UsageError, explain
from reach_ci.core.events import say_nothing
from reach_ci.core.stored_json import from_json
from reach_ci.engine.recipe.load import load_recipe
from reach_ci.engine.recipe.locate import locate
from reach_ci.redaction.redactor import Redactor
from reach_ci.runs.request import RunRequest
from reach_ci.runs.resume import ask_again, refuse_another_host
from reach_ci.runs.resume_plan import Plan
from reach_ci.server.exposed import Exposed
from reach_ci.server.serve_options import Options
from reach_ci.store import schedules
from reach_ci.store.database import Store
from reach_ci.store.overview import Row

if TYPE_CHECKING:
    from reach_ci.scheduler.schedule import Schedule
    from reach_ci.scheduler.timetable import Timetable

_log = logging.getLogger(__name__)


class Resumption(NamedTuple):
    request: RunRequest
    folder: Path
    timeout: float | None


class OwnWork:
    def __init__(self, options: Options, exposed: Exposed, redactor: Redactor) -> None:
        self._options = options
        self._exposed = exposed
        self._redactor = redactor
        self._sound: Timetable | None = None
        self._complaint = ""

    def schedules(self) -> dict[str, "Schedule"]:
        """By id, as the settings have them now. There are none while those cannot be read."""
        from reach_ci.scheduler.timetable import UnfitSchedules, load_timetable, read_all

        known, options = self._sound, self._options
        if known and all(read_all(files) == files for files in (known.contents, known.dotenvs)):
            return known.schedules
        try:
            known = load_timetable(options.settings_file, self._redactor, say_nothing, python_path=options.python_path)
        except UnfitSchedules as refusal:
            return refusal.schedules
        except (UsageError, OSError) as error:
            if (complaint := self._redactor.text(explain(error))) != self._complaint:
                _log.warning("The dashboard can run no schedule: %s", complaint)
            self._complaint = complaint
            return {}
        self._sound, self._complaint = known, ""
        return known.schedules

    def firing(self, schedule: "Schedule") -> list[str]:
        """The arguments of the command that runs it once."""
        arguments = ["schedule", "fire", "--now", "--quiet"]
        arguments += [f"--settings={self._options.settings_file}"] if self._options.settings_file else []
        return [*arguments, *(f"--python-path={folder}" for folder in self._options.python_path), schedule.name]

    def resumption(self, store: Store, run: Row) -> Resumption:
        """A run goes on from its stored recipe and vars, so these must be what the settings name. Raises if not."""
        refuse_another_host(store, run)
        if not run["plan"]:
            raise UsageError("it has kept nothing to resume with")
        plan = from_json(run["plan"], Plan)
        own = self._as_named(schedules.of_run(store, run["id"]), plan)
        named = own.request
        if not (plan.folder == str(own.folder) and _has_todays_recipe(plan, own)):
            raise UsageError("its recipe is not the one that this server has now")
        secrets = RunRequest(recipe="", vars=named.vars, to=named.to, ping=named.ping)
        request, _ = ask_again(run, secrets)
        if _what_it_does(request) != _what_it_does(named):
            raise UsageError("it was started with other settings than this server has now")
        return own._replace(request=request)

    def _as_named(self, schedule_id: str | None, plan: Plan) -> Resumption:
        if schedule := self.schedules().get(schedule_id or ""):
            return Resumption(schedule.request, schedule.folder, schedule.timeout)
        for offer in self._exposed.offers.values():
            if offer.request.recipe == plan.recipe:
                theirs = {name: value for name, value in plan.given_vars.items() if name in offer.settable}
                request = structs.replace(offer.request, vars=theirs | offer.request.vars)
                return Resumption(request, Path.cwd(), self._options.timeout)
        raise UsageError("it is of no schedule or exposed recipe of this server")


def _has_todays_recipe(plan: Plan, own: Resumption) -> bool:
    request = own.request
    today = Plan.of(request, load_recipe(locate(request.recipe, own.folder), request.python_path), "", Redactor())
    stored, named = (
        (each.file, each.calls, {name: file.digest for name, file in each.files.items()}) for each in (plan, today)
    )
    return stored == named


def _what_it_does(request: RunRequest) -> RunRequest:
    """Without what only tells one run of it from another."""
    return structs.replace(
        request,
        to=tuple(sorted(set(request.to))),
        settings_file=request.settings_file and request.settings_file.resolve(),
        python_path=tuple(folder.resolve() for folder in request.python_path),
        name="",
        run_id="",
        resume=False,
        retry=False,
    )
