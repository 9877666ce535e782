"""The top-level command, and the one place where errors become exit codes."""

import io
import os
from collections import UserDict
from importlib import import_module
from typing import Any

import click

from reach_ci import __version__
from reach_ci.cli import exit_codes
from reach_ci.cli.invocation import Invocation

# Each is the function of that name in the module of that name.
COMMANDS = (
    "alerts",
    "ci",
    "completion",
    "doctor",
    "exec",
    "history",
    "logs",
    "mcp",
    "recipe",
    "run",
    "schedule",
    "serve",
    "worker",
)


class _Commands(UserDict[str, Any]):
    """Imports a command when it is looked up, so that no run pays for the others."""

    def __getitem__(self, name: str) -> Any:
        return getattr(import_module(self.data[name]), name)


class _Root(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        try:
            return super().main(*arguments, **options)
        except OSError as error:  # Click could not write the help.
            Invocation().complain(f"cannot write the output ({error.strerror})")
            # What the streams still hold would fail again at exit.
            os._exit(exit_codes.FAILED)

    def invoke(self, ctx: click.Context) -> Any:
        invocation = ctx.obj = Invocation()
        try:
            return super().invoke(ctx)
        except click.exceptions.Exit:
            raise
        except click.ClickException as error:
            error.show(text := io.StringIO())
            invocation.complain(text.getvalue().rstrip("\n"), label="")
            code = error.exit_code
        except (Exception, KeyboardInterrupt) as error:
            code = _explain(error, invocation)
        raise click.exceptions.Exit(code)


def _explain(error: BaseException, invocation: Invocation) -> int:
    from reach_ci.core.errors import FileFaults, UsageError, explain, is_bug

    if invocation.debug and is_bug(error):
        import traceback

        invocation.complain(traceback.format_exc())
    else:
        invocation.complain(explain(error), label="" if isinstance(error, FileFaults) else "[ERROR] ")
    return exit_codes.WRONG_USAGE if isinstance(error, UsageError) else exit_codes.FAILED


@click.group(
    cls=_Root,
    commands=_Commands({name: f"reach_ci.cli.{name}" for name in COMMANDS}),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, prog_name="agent-reach", message="%(prog)s %(version)s")
def agent_reach() -> None:
    """Review changes and run other recipes, in CI, from cron or by hand.

    \b
    Exit codes:
      0  ran in full and was delivered
      1  a step or a delivery failed, or the work was cut short
      2  wrong usage, settings or recipe; nothing ran
      3  findings reached --fail-on
    """
