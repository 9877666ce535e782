"""`agent-reach run`."""

from typing import Any

import click

from reach_ci.cli.options import run_options


@click.command()
@click.option("--config", required=True, metavar="FILE", help="The recipe to run.")
@run_options()
def run(config: str, **options: Any) -> None:
    """Run a recipe file once; the same as `recipe run FILE`."""
    from reach_ci.cli.running import run_and_exit

    run_and_exit(config, **options)
