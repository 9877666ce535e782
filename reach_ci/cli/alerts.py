"""`agent-reach alerts`."""

import sys
from typing import Any

import click

from reach_ci.cli.run_options import format_option
from reach_ci.cli.streams import write


@click.group()
def alerts() -> None:
    """What needs a person now, and what to do about it."""


def _lines(rows: list[dict[str, Any]]) -> str:
    from reach_ci.core.markup import one_line
    from reach_ci.core.text import clip, columns

    table = [["ID", "SEVERITY", "STATE", "SINCE", "JOB", "HOST", "WHAT"]]
    for row in rows:
        cause = row["detail"].strip().rpartition("\n")[2]
        what = clip(" ".join(": ".join(filter(None, [row["title"], cause])).split()), 160)
        table.append(
            [row["id"], row["severity"], row["state"], f"{row['since']:%Y-%m-%d %H:%M}", row["job"], row["host"], what]
        )
    return "".join(f"{one_line(line)}\n" for line in columns(table))


def _say(line: str) -> None:
    from reach_ci.core.markup import one_line

    write(sys.stdout, f"{one_line(line).rstrip('.')}.\n")


@alerts.command("list")
@click.option("--all", "cleared_too", is_flag=True, help="Also the latest that have cleared.")
@format_option("text", "json")
def list_alerts(cleared_too: bool, format_name: str) -> None:
    """List the open alerts, worst first."""
    from reach_ci.alerts.as_data import alert_data
    from reach_ci.alerts.listing import listed_here
    from reach_ci.config.environment import Environment
    from reach_ci.formats.json import dump

    rows = [alert_data(each) for each in listed_here(Environment.of(), cleared_too=cleared_too)]
    if format_name == "json":
        write(sys.stdout, dump(rows), is_json=True)
    else:
        write(sys.stdout, _lines(rows) if rows else "No alert is open.\n")


@alerts.command()
@click.argument("which", metavar="ID|JOB")
def ack(which: str) -> None:
    """Send no more reminders of an alert, or of all that a job has now, unless it gets worse."""
    from reach_ci.alerts.actions import acknowledge
    from reach_ci.alerts.listing import where_alerts_are
    from reach_ci.config.environment import Environment

    _say(where_alerts_are(Environment.of(), lambda store: acknowledge(store, which)))


@alerts.command()
@click.argument("which", metavar="ID|JOB")
@click.option("--for", "duration", required=True, metavar="DURATION", help="As in 30m, 2h or 1d; 0 ends a snooze.")
def snooze(which: str, duration: str) -> None:
    """Send nothing about an alert, or a whole job, for a while. What is still open afterwards is sent then."""
    from reach_ci.alerts import actions
    from reach_ci.alerts.listing import where_alerts_are
    from reach_ci.config.environment import Environment
    from reach_ci.core.durations import parse_duration

    seconds = parse_duration(duration)
    _say(where_alerts_are(Environment.of(), lambda store: actions.snooze(store, which, seconds)))


@alerts.command()
@click.argument("job")
def forget(job: str) -> None:
    """Drop a retired job's alerts, state and unsent messages. Its runs stay in the history."""
    from reach_ci.alerts import actions
    from reach_ci.alerts.listing import where_alerts_are
    from reach_ci.config.environment import Environment

    _say(where_alerts_are(Environment.of(), lambda store: actions.forget(store, job)))
