"""`agent-reach worker`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from reach_ci.cli.invocation import Invocation
from reach_ci.cli.run_options import log_level_option

if TYPE_CHECKING:
    from reach_ci.core.events import Level


@click.command()
@click.option(
    "--queue",
    "queues",
    multiple=True,
    metavar="NAME",
    help="Take runs from this queue.  [default: default, and this host's name]",
)
@click.option("--concurrency", type=click.IntRange(1, 1000), default=4, show_default=True, help="Runs at once.")
@click.option(
    "--grace",
    type=click.FloatRange(0),
    default=25,
    show_default=True,
    metavar="SECONDS",
    help="After SIGTERM, how long runs may go on before they are handed back.",
)
@click.option("--check", is_flag=True, help="Only tell whether the worker here is alive, by the exit code.")
@click.option("--alive-file", type=click.Path(dir_okay=False, path_type=Path), help="The file that --check looks at.")
@log_level_option
@click.pass_obj
def worker(
    invocation: Invocation,
    queues: tuple[str, ...],
    concurrency: int,
    grace: float,
    check: bool,
    alive_file: Path | None,
    log_level: "Level | None",
) -> None:
    """Do the runs that `serve` and `schedule run` queue in PostgreSQL."""
    from reach_ci.config.environment import Environment
    from reach_ci.workers import alive

    environment = Environment.of()
    alive_file = alive_file or alive.default_file(environment)
    if check:
        alive.check(alive_file)
        return

    from reach_ci.cli.progress import show_progress
    from reach_ci.config.settings import mask_key
    from reach_ci.core.errors import UsageError
    from reach_ci.redaction.speaker import speaker
    from reach_ci.store.address import VARIABLE, database_address
    from reach_ci.store.opening import lasting_store

    if not (address := database_address(environment)):
        raise UsageError(
            f"a worker needs PostgreSQL; set {VARIABLE} in the environment, or in a .env that git does not track."
            " On one machine, `serve` and `schedule run` need no worker"
        )
    mask_key(address.password, invocation.redactor)
    invocation.debug = log_level == "DEBUG"
    store = lasting_store(environment)

    from reach_ci.store.postgres import PostgresStore
    from reach_ci.workers.postgres_queue import DEFAULT_QUEUE
    from reach_ci.workers.postgres_worker import Worker

    assert isinstance(store, PostgresStore)
    with show_progress(log_level or "INFO", sys.stderr) as listener:
        say = speaker(invocation.redactor, listener)
        try:
            alive.touch(alive_file)
        except OSError as error:
            say("WARNING", f"--check will fail: cannot write {alive_file} ({error.strerror}); set --alive-file")
        Worker(store, queues or (DEFAULT_QUEUE, environment.host), concurrency, grace, alive_file, say).run()
