"""Find what would keep a schedule from running when the timetable is read, and not at three in the morning."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import structs

from reach_ci.config.environment import Environment
from reach_ci.config.project import Project
from reach_ci.config.settings import Settings
from reach_ci.core.errors import FileFaults, UsageError
from reach_ci.core.events import say_nothing
from reach_ci.delivery import MR_DESTINATIONS
from reach_ci.delivery.resolve import resolve_targets
from reach_ci.engine.recipe.load import load_recipe
from reach_ci.engine.recipe.locate import locate
from reach_ci.engine.recipe.plan import Recipe
from reach_ci.redaction.redactor import Redactor
from reach_ci.runs.prepare import check_vars, refuse_misspelt_vars
from reach_ci.runs.trusted_settings import environment_of
from reach_ci.scheduler.schedule import Schedule


class Checker:
    """Each recipe is loaded once, however many schedules run it."""

    def __init__(self, settings: Settings, python_path: tuple[Path, ...], redactor: Redactor) -> None:
        self._settings = settings
        self._python_path = python_path
        self._redactor = redactor
        self._recipes: dict[tuple[str, str], tuple[str, Recipe, Environment]] = {}

    def checked(self, schedule: Schedule) -> Schedule:
        request = schedule.request
        self._redactor.add_named(request.vars)
        reference, recipe, environment = self._recipe(schedule)
        faults = recipe.document.faults + check_vars(recipe, request.vars, environment, self._redactor)[1]
        if faults:
            raise FileFaults([schedule.fault("recipe", f"{schedule.name} cannot run {request.recipe}"), *faults])
        with _about(schedule, "vars"):
            refuse_misspelt_vars(recipe, request.vars, say_nothing)
        with _about(schedule, "to"):
            if set(request.to) & set(MR_DESTINATIONS):
                raise UsageError("a schedule has no merge request to post on; name another destination")
            resolve_targets(request.to, self._settings, self._redactor)
        return schedule._replace(
            request=structs.replace(request, recipe=reference, python_path=self._python_path),
            declared_vars=frozenset(recipe.vars.keys() - request.vars.keys()),
        )

    def _recipe(self, schedule: Schedule) -> tuple[str, Recipe, Environment]:
        key = (schedule.request.recipe, schedule.source)
        if key not in self._recipes:
            with _about(schedule, "recipe"):
                reference, file = _find(schedule)
                recipe = load_recipe(file, self._python_path)
            self._recipes[key] = reference, recipe, environment_of(recipe, Project.at(schedule.folder), say_nothing)
        return self._recipes[key]


def _find(schedule: Schedule) -> tuple[str, Path]:
    """In the working folder, or else beside the settings file."""
    reference = schedule.request.recipe
    try:
        return reference, locate(reference, schedule.folder)
    except UsageError as error:
        try:
            file = locate(reference, Path(schedule.source).parent)
        except UsageError:
            raise error from None
        return str(file), file


@contextmanager
def _about(schedule: Schedule, key: str) -> Iterator[None]:
    """An error that has no line of its own gets that of this key."""
    try:
        yield
    except FileFaults:
        raise
    except UsageError as error:
        raise FileFaults([schedule.fault(key, str(error).removeprefix("--to "))]) from None
