"""`agent-reach exec`."""

import sys
from pathlib import Path

import click

from reach_ci.cli.invocation import Invocation


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--name", required=True, help="The job's name. Runs of one name share their alerts, and never overlap.")
@click.option("--to", multiple=True, metavar="DEST", help="Tell this destination, and print nothing. Repeatable.")
@click.option("--every", metavar="TIME", help="It is due this long after each start, as in 1d.")
@click.option("--cron", metavar="EXPR", help="It is due at these times, as its line in the crontab has them.")
@click.option("--timezone", metavar="TZ", help="The zone of --cron.  [default: CRON_TZ, or this machine's]")
@click.option("--grace", metavar="TIME", help="How late it may start.  [default: 30m]")
@click.option("--timeout", metavar="TIME", help="End an attempt after this long, and exit with 124.")
@click.option("--retry", type=click.IntRange(0, 100), default=0, metavar="N", help="Extra attempts after a failure.")
@click.option("--ping", default="", metavar="URL", help="Tell this healthchecks.io-style monitor of the start and end.")
@click.option("--pass-output", is_flag=True, help="Leave standard output to the command, as for $(...) or ssh.")
@click.option(
    "--settings",
    "settings_file",
    type=click.Path(readable=False, path_type=Path),
    help="Use this file instead of agent_reach.yaml, and trust it with keys.",
)
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
@click.pass_obj
def exec(
    invocation: Invocation,
    /,
    name: str,
    to: tuple[str, ...],
    every: str | None,
    cron: str | None,
    timezone: str | None,
    grace: str | None,
    timeout: str | None,
    retry: int,
    ping: str,
    pass_output: bool,
    settings_file: Path | None,
    command: tuple[str, ...],
) -> None:
    """Run any COMMAND as a watched job, and exit with its code.

    Its output reaches a terminal, a file or a pipeline. Cron gets nothing to mail while all is well.
    """
    from reach_ci.cli.watched_command import due_time, run_watched, seconds_of
    from reach_ci.runs.request import RunRequest, job_name_for_a_run

    if every is not None and cron is not None:
        raise click.UsageError("give either --every or --cron, not both")
    if (grace is not None and every is None and cron is None) or (timezone is not None and cron is None):
        raise click.UsageError("--grace needs --every or --cron, and --timezone needs --cron")
    if not (name := job_name_for_a_run(name)):
        raise click.UsageError("--name is empty; name the job, as in --name backup")
    seconds = 0 if timeout is None else seconds_of("--timeout", timeout)
    values = {"command": list(command), "job": name, "command_timeout": seconds, "command_retry": retry}
    request = RunRequest(recipe="exec", vars=values, name=name, to=to, ping=ping, settings_file=settings_file)
    sys.exit(run_watched(request, due_time(every, cron, timezone, grace), invocation, passes_output=pass_output))
