"""`agent-reach worker`."""

import click


@click.command(hidden=True)
def worker() -> None:
    raise click.UsageError("not built yet")
