"""`agent-reach run`."""

import os
from pathlib import Path
from typing import Any

import click

from reach_ci.cli.run_options import run_options


def _names_a_recipe(word: str) -> bool:
    from reach_ci.engine.recipe.locate import named_recipes

    return (
        word.lower().endswith((".yaml", ".yml")) or word in named_recipes(Path.cwd()) or os.path.isfile(f"{word}.yaml")
    )


@click.command()
@click.argument("task", required=False)
@click.option("--config", metavar="FILE", help="Run this recipe instead; the same as `recipe run FILE`.")
@click.option(
    "--allow",
    multiple=True,
    metavar="GRANT",
    help="Let the agent do more than read here: read=FOLDER, write, write=FOLDER, shell=COMMAND or http=HOST.",
)
@click.option("--verbose", "-v", is_flag=True, help="Show each of the agent's calls and its result.")
@run_options()
def run(task: str | None, config: str | None, allow: tuple[str, ...], **options: Any) -> None:
    """Have a model carry out a TASK in words, as in: run "check the disks and last night's logs"."""
    from reach_ci.cli.run_recipe import run_and_exit

    if bool(task and task.strip()) == bool(config):
        raise click.UsageError("give either a task in quotes, or a recipe with --config FILE")
    if task and " " not in task and _names_a_recipe(task):
        raise click.UsageError(f"to run that recipe, write --config {task}")
    if allow:
        from reach_ci.agent.tools.grants import parse_grants

        parse_grants(allow)
    options["vars"] |= {"prompt": task} if task else {}
    run_and_exit(config or "task", allow=allow, **options)
