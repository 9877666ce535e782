"""Check a recipe as a run would, but with no need for its required vars."""

from collections.abc import Mapping
from pathlib import Path

from reach_ci.config.project import Project
from reach_ci.core.errors import FileFaults
from reach_ci.core.events import say_nothing
from reach_ci.core.text import count
from reach_ci.engine.recipe.load import load_recipe
from reach_ci.engine.recipe.locate import locate
from reach_ci.engine.recipe.variables import UNKNOWN
from reach_ci.redaction.redactor import Redactor
from reach_ci.runs.prepare import check_vars
from reach_ci.runs.trusted_settings import environment_of


def validate_recipe(reference: str, given: Mapping[str, str], python_path: tuple[Path, ...], redactor: Redactor) -> str:
    """A line about a sound recipe. Raises the faults of any other."""
    folder = Path.cwd()
    recipe = load_recipe(locate(reference, folder), python_path)
    environment = environment_of(recipe, Project.at(folder), say_nothing)
    required = [name for name, declaration in recipe.vars.items() if declaration.default is None]
    _, faults = check_vars(recipe, dict.fromkeys(required, UNKNOWN) | dict(given), environment, redactor)
    if faults := recipe.document.faults + faults:
        raise FileFaults(faults)
    needs = f"; a run needs {', '.join(required)}" if required else ""
    return "\n".join([f"valid, {count(len(recipe.steps), 'step')}{needs}", *map(str, recipe.document.warnings)])
