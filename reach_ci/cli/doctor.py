"""`agent-reach doctor`."""

import sys
from pathlib import Path

import click

from reach_ci.cli import exit_codes
from reach_ci.cli.invocation import Invocation
from reach_ci.cli.run_options import mr_option, settings_option
from reach_ci.cli.streams import write


@click.command()
@settings_option
@mr_option
@click.option("--to", multiple=True, metavar="DEST", help="Check this destination, not all those in the settings.")
@click.option("--send", is_flag=True, help="Send a test message to each destination.")
@click.pass_obj
def doctor(invocation: Invocation, settings_file: Path | None, mr_url: str, to: tuple[str, ...], send: bool) -> None:
    """Check the settings, model, destinations, store and forge token, and say how to fix each fault.

    The model is asked one short question. Nothing is sent without --send.
    """
    from reach_ci.core.markup import visible
    from reach_ci.doctor.examine import examine

    failed = set()
    for verdict, topic, text in examine(settings_file, mr_url, to, send, invocation.redactor):
        write(sys.stdout, f"[{verdict:4}] {topic}: {visible(invocation.redactor.text(text))}\n")
        if verdict == "FAIL":
            failed.add(topic)
    if failed:
        raise click.exceptions.Exit(exit_codes.WRONG_USAGE if "settings" in failed else exit_codes.FAILED)
