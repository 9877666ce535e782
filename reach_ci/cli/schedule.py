"""`agent-reach schedule`."""

import click


@click.group(hidden=True)
def schedule() -> None:
    raise click.UsageError("not built yet")
