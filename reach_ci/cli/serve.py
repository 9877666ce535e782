"""`agent-reach serve`."""

import re
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import click

from reach_ci.cli.invocation import Invocation
from reach_ci.cli.run_options import Command, python_path_option, settings_option, var_option

_LIBRARIES = ("fastapi", "uvicorn", "prometheus_client")
_TAKEN = r"/(?:(?:runs?|tasks|hooks|actions)(?:/.*)?|disks|docs|metrics|openapi\.json|sign-in|sign-out|)"


def _health_path(_context: click.Context, _option: click.Parameter, given: str) -> str:
    path = given if given.startswith("/") else f"/{given}"
    if not re.fullmatch(r"[A-Za-z0-9_./~-]+", path) or re.fullmatch(_TAKEN, path):
        raise click.BadParameter("give a plain path that no other route has, such as /healthz")
    return path


def _number(
    name: str, kind: click.ParamType[Any], default: int, metavar: str, meaning: str
) -> Callable[[Command], Command]:
    return click.option(name, type=kind, default=default, show_default=True, metavar=metavar, help=meaning)


@click.command()
@click.option("--config", metavar="FILE", help="Expose this recipe, and run it when a caller names none.")
@click.option("--expose", multiple=True, metavar="NAME|FILE", help="Let callers run this recipe too.")
@var_option
@click.option("--settable", multiple=True, metavar="VAR", help="Let callers set this var of the exposed recipes.")
@click.option("--to", multiple=True, metavar="DEST", help="Deliver every run's report here.")
@click.option("--queue", default="", metavar="NAME", help="Leave every run to the workers of this queue.")
@click.option("--timeout", type=click.FloatRange(0, min_open=True), metavar="SECONDS", help="Limit each run's time.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs AGENT_REACH_SERVER_TOKEN.")
@_number("--port", click.IntRange(0, 65535), 8000, "PORT", "0 takes a free one.")
@click.option("--allow-host", multiple=True, metavar="NAME", help="The name under which a proxy offers this server.")
@_number("--workers", click.IntRange(1, 64), 1, "N", "Server processes.")
@_number("--concurrency", click.IntRange(1, 4096), 256, "N", "Runs at once in each process, and as many queued ones.")
@_number("--max-queued", click.IntRange(1), 2000, "N", "How many queued runs may wait.")
@_number("--grace", click.IntRange(0, 86_400), 10, "SECONDS", "Time for runs to end when the server is stopped.")
@click.option("--enable-metrics", is_flag=True, help="Offer /metrics for Prometheus.")
@click.option("--health-check-path", default="/health", show_default=True, metavar="PATH", callback=_health_path)
@settings_option
@python_path_option
@click.option(
    "--log-level",
    type=click.Choice(["DEBUG", "INFO", "WARNING", "ERROR"], case_sensitive=False),
    default="INFO",
    show_default=True,
    help="The least level of progress to show.",
)
@click.pass_obj
def serve(invocation: Invocation, /, **chosen: Any) -> None:
    """Offer recipes over HTTP, with a dashboard. Callers cannot change a var that --var sets."""
    from reach_ci.core.errors import UsageError

    if missing := [name for name in _LIBRARIES if not find_spec(name)]:
        raise UsageError(
            f"serve needs the extra [server], and {missing[0]} is not installed; install reach-ci again with it,"
            " as in pip install '.[server]' in its source folder"
        )
    from reach_ci.server import launch
    from reach_ci.server.serve_options import Options

    invocation.debug = chosen["log_level"] == "DEBUG"
    launch.serve(Options(**chosen), invocation.redactor)
