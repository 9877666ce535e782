"""`agent-reach mcp`."""

import os
import signal
from pathlib import Path
from typing import Any

import click

from reach_ci.cli.invocation import Invocation
from reach_ci.cli.run_options import python_path_option, settings_option, var_option


def _enter(_context: click.Context, _option: click.Parameter, folder: str | None) -> None:
    if folder:
        os.chdir(folder)


@click.command()
@click.option(
    "--folder",
    type=click.Path(exists=True, file_okay=False),
    is_eager=True,
    expose_value=False,
    callback=_enter,
    help="Work here instead of in the current folder.",
)
@click.option(
    "--read", multiple=True, type=click.Path(exists=True), metavar="FOLDER", help="Let callers read logs here too."
)
@click.option("--expose", multiple=True, metavar="NAME|FILE", help="Offer this recipe as a tool too.")
@var_option
@click.option("--settable", multiple=True, metavar="VAR", help="Let callers set this var of the exposed recipes.")
@click.option("--to", multiple=True, metavar="DEST", help="Deliver the exposed recipes' reports here.")
@settings_option
@python_path_option
@click.pass_obj
def mcp(invocation: Invocation, /, read: tuple[str, ...], settings_file: Path | None, **chosen: Any) -> None:
    """Serve a coding agent over MCP, on standard input and output. It only reads, unless a recipe does more."""
    from reach_ci.mcp.extra import ready_the_sdk

    ready_the_sdk()
    from reach_ci.core.events import Event, Message, say_nothing
    from reach_ci.runs.trusted_settings import trusted_settings
    from reach_ci.server.exposed import Exposed
    from reach_ci.server.mcp import serve_mcp
    from reach_ci.server.mcp_calls import McpCalls
    from reach_ci.server.mcp_tools import ReadingTools
    from reach_ci.server.serve_options import Exposure

    def warn(event: Event) -> None:
        if isinstance(event, Message) and event.level in ("WARNING", "ERROR"):
            invocation.complain(event.text, label=f"[{event.level}] ")

    exposure = Exposure(config=None, settings_file=settings_file, **chosen)
    exposed = Exposed(exposure, trusted_settings(say_nothing)[0], invocation.redactor)
    exposed.check_named_vars()
    exposed.rehearse(warn)
    # Python would wait for the thread that reads the input. The watchdog ends the steps' processes.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    serve_mcp(McpCalls(ReadingTools(list(read), settings_file), exposed, invocation.redactor, warn))
