"""`agent-reach schedule`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from reach_ci.cli import exit_codes
from reach_ci.cli.invocation import Invocation
from reach_ci.cli.run_options import format_option, python_path_option, settings_option
from reach_ci.cli.streams import write

if TYPE_CHECKING:
    from reach_ci.core.events import Level

_CRONTAB_LIMIT = 4_000_000

_format_option = format_option("text", "json")
_quiet_option = click.option("--quiet", "-q", is_flag=True, help="Print only errors and the reports that are sent.")
_level_option = click.option(
    "--log-level",
    type=click.Choice(["DEBUG", "INFO", "WARNING", "ERROR"], case_sensitive=False),
    help="The least level of progress to show; debug adds the steps.",
)


@click.group()
def schedule() -> None:
    """Run or list the schedules in the settings, export them to cron or systemd, or import a crontab."""


@schedule.command()
@settings_option
@python_path_option
@click.option("--concurrency", type=click.IntRange(1, 256), default=16, show_default=True, help="Runs at once.")
@click.option("--grace", default="30", metavar="SECONDS", show_default=True, help="How long runs may go on at a stop.")
@click.option("--alive-file", type=click.Path(dir_okay=False, path_type=Path), help="Touch this, for a probe.")
@_quiet_option
@_level_option
@click.pass_obj
def run(
    invocation: Invocation,
    /,
    concurrency: int,
    grace: str,
    alive_file: Path | None,
    quiet: bool,
    log_level: "Level",
    **where: Any,
) -> None:
    """Run the schedules until SIGTERM. They are read again when they change, and on SIGHUP."""
    import gc
    from contextlib import closing

    from reach_ci.cli.schedule_output import load, load_to_run, service_output
    from reach_ci.core.durations import parse_duration
    from reach_ci.scheduler.service import SchedulerService
    from reach_ci.scheduler.tick_store import TickStore

    seconds = parse_duration(grace)
    out = service_output(invocation, log_level or ("ERROR" if quiet else "INFO"))
    timetable = load_to_run(invocation, out.say, **where)
    if alive_file:
        alive_file.touch()
    gc.set_threshold(700)  # Python's own: this process lives long enough for garbage to matter.
    with closing(TickStore(timetable.settings.environment, out.say, "Until then, ticks go on from memory")) as store:
        service = SchedulerService(
            store, timetable, lambda: load(invocation, may_be_empty=True, **where), concurrency, out
        )
        service.run(seconds, alive_file)


@schedule.command()
@click.argument("name")
@settings_option
@python_path_option
@click.option("--now", is_flag=True, help="Leave out the jitter.")
@_quiet_option
@_level_option
@click.pass_obj
def fire(invocation: Invocation, /, name: str, now: bool, quiet: bool, log_level: "Level", **where: Any) -> None:
    """Run one schedule once, with its timeout and overlap rule, and record it. Exported entries call this."""
    from reach_ci.cli.schedule_output import load_to_run, one_run_output
    from reach_ci.scheduler import firing

    reports: list[str] = []
    out = one_run_output(invocation, log_level or ("ERROR" if quiet else "INFO"), reports.append)
    timetable = load_to_run(invocation, only=name, **where)
    chosen = timetable.named(name)
    tick = firing.fire(timetable, chosen._replace(jitter=0) if now else chosen, out)
    write(sys.stdout, "".join(reports))
    if tick.status != "ok":
        raise click.exceptions.Exit(exit_codes.FAILED)


@schedule.command("list")
@settings_option
@python_path_option
@_format_option
@click.pass_obj
def list_schedules(invocation: Invocation, /, format_name: str, **where: Any) -> None:
    """Check the schedules, and show each with its next time and last result."""
    from reach_ci.cli.schedule_output import NONE_YET, load, schedule_lines, show
    from reach_ci.scheduler.status import listing

    show(listing(load(invocation, may_be_empty=True, **where)), format_name, schedule_lines, NONE_YET)


@schedule.command()
@click.argument("name", required=False)
@click.option("--limit", type=click.IntRange(1, 100_000), default=20, show_default=True)
@settings_option
@python_path_option
@_format_option
@click.pass_obj
def ticks(invocation: Invocation, /, name: str | None, limit: int, format_name: str, **where: Any) -> None:
    """List the latest ticks, missed and skipped ones too."""
    from reach_ci.cli.schedule_output import load, show, tick_lines
    from reach_ci.scheduler.status import record

    show(record(load(invocation, only=name or "", **where), name, limit), format_name, tick_lines, "no ticks yet")


@schedule.command("next")
@click.argument("expression", metavar="EXPR")
@click.option("--timezone", default="", metavar="TZ", help="[default: this machine's]")
@click.option("--after", metavar="ISO", help="[default: now]")
@click.option("--count", type=click.IntRange(1, 1_000_000), default=5, show_default=True)
def next_times(expression: str, timezone: str, after: str | None, count: int) -> None:
    """Print the next times of a cron expression, or of an interval such as 15m."""
    from reach_ci.scheduler.preview import next_times

    write(sys.stdout, "".join(f"{each}\n" for each in next_times(expression, timezone, after, count)))


@schedule.command()
@click.argument("kind", type=click.Choice(["crontab", "systemd"], case_sensitive=False))
@settings_option
@python_path_option
@click.option("--into", type=click.Path(file_okay=False, path_type=Path), help="Write the units here.")
@click.option("--cron-timezone", metavar="TZ", help="The zone that cron runs in.  [default: this machine's]")
@click.pass_obj
def export(invocation: Invocation, /, kind: str, into: Path | None, cron_timezone: str | None, **where: Any) -> None:
    """Print crontab lines or systemd units that run the schedules from this folder."""
    from reach_ci.cli.schedule_output import load
    from reach_ci.scheduler import crontab, systemd
    from reach_ci.scheduler.exported import cure_for, invocations
    from reach_ci.scheduler.zones import parse_zone, system_zone

    if into if kind == "crontab" else cron_timezone:
        raise click.UsageError("--into is for systemd, and --cron-timezone for crontab")
    timetable = load(invocation, **where)
    entries = invocations(timetable)
    if kind == "crontab":
        text = crontab.crontab(entries, parse_zone(cron_timezone) if cron_timezone else system_zone())
    elif into:
        units = systemd.units(entries)
        into.mkdir(parents=True, exist_ok=True)
        for name, unit in units.items():
            (into / name).write_bytes(unit.encode())
        text = "".join(f"Wrote {into / name}\n" for name in units)
    else:
        text = "\n".join(f"# {name}\n{unit}" for name, unit in systemd.units(entries).items())
    write(sys.stdout, text)
    for each in entries:
        if each.lacking:
            invocation.complain(cure_for(each), "[WARNING] ")


@schedule.command("import")
@click.argument("file", type=click.File("rb"))
@click.option("--system/--user", "is_system", default=None, help="Whether each line names a user.  [default: guessed]")
@click.pass_obj
def import_crontab(invocation: Invocation, /, file: BinaryIO, is_system: bool | None) -> None:
    """Print a crontab as the `schedules:` of an agent_reach.yaml. FILE may be -.

    Exits with 1 if a line could not be carried over, and names it.
    """
    from reach_ci.core.decoding import decode
    from reach_ci.scheduler import importing

    data = file.read(_CRONTAB_LIMIT + 1)
    if len(data) > _CRONTAB_LIMIT:
        raise click.UsageError(f"{file.name} is past the limit of {_CRONTAB_LIMIT:,} bytes; is it a crontab?")
    imported = importing.import_crontab(decode(data), str(file.name), is_system)
    write(sys.stdout, imported.text)
    for remark in imported.remarks:
        invocation.complain(remark, "[WARNING] ")
    for line in imported.left_out:
        invocation.complain(line)
    if imported.left_out:
        raise click.exceptions.Exit(exit_codes.FAILED)


@schedule.command()
@click.argument("name")
def forget(name: str) -> None:
    """Stop counting a schedule as overdue, when it is gone for good."""
    from reach_ci.scheduler.status import forget

    write(sys.stdout, f"Forgot {forget(name)}. A scheduler that still has it brings it back.\n")
