"""`agent-reach recipe`."""

import sys
from pathlib import Path
from typing import Any

import click

from reach_ci.cli.invocation import Invocation
from reach_ci.cli.run_options import python_path_option, run_options, var_option
from reach_ci.cli.streams import write


def _recipes(_context: click.Context, _parameter: click.Parameter, start: str) -> list[str]:
    from glob import escape, glob

    from reach_ci.engine.recipe.locate import named_recipes

    names = [name for name in named_recipes(Path.cwd()) if name.startswith(start)]
    return sorted(names + glob(f"{escape(start)}*.y*ml") + glob(f"{escape(start)}*/*.y*ml"))


_NAME_OR_FILE = click.argument("reference", metavar="NAME|FILE", shell_complete=_recipes)


@click.group()
def recipe() -> None:
    """Find, read, check, copy and run recipes."""


@recipe.command()
@_NAME_OR_FILE
@run_options()
def run(reference: str, **options: Any) -> None:
    """Run a recipe once."""
    from reach_ci.cli.run_recipe import run_and_exit

    run_and_exit(reference, **options)


@recipe.command("list")
def list_recipes() -> None:
    """List the packaged recipes and those in ./recipes."""
    from reach_ci.engine.recipe.catalogue import descriptions

    described = descriptions(Path.cwd())
    width = max(map(len, described))
    write(sys.stdout, "".join(f"{name:{width}}  {text}".rstrip() + "\n" for name, text in described.items()))


@recipe.command()
@_NAME_OR_FILE
def show(reference: str) -> None:
    """Print a recipe, with its vars and steps."""
    from reach_ci.core.decoding import decode
    from reach_ci.engine.recipe.locate import locate

    write(sys.stdout, decode(locate(reference, Path.cwd()).read_bytes()))


@recipe.command()
@click.argument("references", metavar="NAME|FILE...", nargs=-1, required=True, shell_complete=_recipes)
@var_option
@python_path_option
@click.pass_obj
def validate(
    invocation: Invocation, references: tuple[str, ...], vars: dict[str, str], python_path: tuple[Path, ...]
) -> None:
    """Check recipes without running anything."""
    from reach_ci.core.errors import Fault, FileFaults
    from reach_ci.runs.validate import validate_recipe

    faults: list[Fault] = []
    for reference in references:
        try:
            write(sys.stdout, f"{reference}: {validate_recipe(reference, vars, python_path, invocation.redactor)}\n")
        except FileFaults as error:
            faults += error.faults
    if faults:
        raise FileFaults(faults)


@recipe.command()
@click.argument("name")
@click.option("--from", "source", metavar="NAME|FILE", help="Start from a copy of this recipe.")
def new(name: str, source: str | None) -> None:
    """Write NAME.yaml: a small working recipe, or a copy of another. Never overwrites."""
    from reach_ci.engine.recipe.catalogue import write_new

    file = write_new(name, source, Path.cwd())
    write(sys.stdout, f"Wrote {file}. Run it with: agent-reach recipe run {file}\n")


@recipe.command()
def schema() -> None:
    """Print the recipe format as JSON Schema, for editors."""
    from reach_ci.engine.recipe.catalogue import json_schema
    from reach_ci.formats.json import dump

    write(sys.stdout, dump(json_schema()))
