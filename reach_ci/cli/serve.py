"""`agent-reach serve`."""

import click


@click.command(hidden=True)
def serve() -> None:
    raise click.UsageError("not built yet")
