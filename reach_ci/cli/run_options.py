"""The options that every command which runs a recipe takes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from reach_ci.formats import FORMATS

Command = TypeVar("Command", bound=Callable[..., Any])


def _pairs(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    # The value is not echoed: it may be a secret whose name was forgotten.
    if not all(pair.partition("=")[0].strip() and "=" in pair for pair in given):
        raise click.BadParameter("write it as NAME=VALUE")
    return {name.strip(): value for name, _, value in (pair.partition("=") for pair in given)}


def _saves(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[tuple[str, Path]]:
    pairs = [pair.partition("=") for pair in given]
    if not all(file for _, _, file in pairs):
        raise click.BadParameter("write it as FORMAT=FILE")
    return [(_choice(*FORMATS).convert(name, option, context), Path(file)) for name, _, file in pairs]


def _choice(*names: str) -> click.Choice[str]:
    return click.Choice(names, case_sensitive=False)


var_option = click.option(
    "--var",
    "vars",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_pairs,
    help="Set one of the recipe's vars. Repeatable.",
)
python_path_option = click.option(
    "--python-path",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Also look here for the modules of python steps.",
)
mr_option = click.option(
    "--mr",
    "mr_url",
    default="",
    metavar="URL",
    help="Work on this merge request or pull request, as its pipeline would.",
)
settings_option = click.option(
    "--settings",
    "settings_file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Use this file instead of agent_reach.yaml, and trust it with keys.",
)
log_level_option = click.option(
    "--log-level",
    type=_choice("DEBUG", "INFO", "WARNING", "ERROR"),
    help="The least level of progress to show; debug adds each step's input, output and time.  [default: info]",
)


def format_option(*names: str) -> Callable[[Command], Command]:
    purpose = "The form of the result: text for people, the others for programs and pages."
    return click.option(
        "--format", "format_name", type=_choice(*names), default="text", show_default=True, help=purpose
    )


def run_options(fail_on: str = "never") -> Callable[[Command], Command]:
    options = [
        var_option,
        click.option(
            "--to",
            multiple=True,
            metavar="DEST",
            help="Deliver the report: a name from the settings, mr, email=ADDRESS or KIND=URL. Repeatable.",
        ),
        click.option(
            "--name",
            default="",
            help="Name the job. Its state and alerts go by that name, whatever its vars and destinations.",
        ),
        click.option(
            "--ping",
            default="",
            metavar="URL",
            help="Tell this healthchecks.io-style monitor of the start and the end.",
        ),
        mr_option,
        format_option(*FORMATS),
        click.option(
            "--output",
            type=click.Path(dir_okay=False, path_type=Path),
            help="Write the result here, not to standard output.",
        ),
        click.option(
            "--save",
            multiple=True,
            metavar="FORMAT=FILE",
            callback=_saves,
            help="Also write the result in this format to this file. Repeatable.",
        ),
        click.option(
            "--fail-on",
            type=_choice("info", "minor", "major", "critical", "never"),
            default=fail_on,
            show_default=True,
            help="Exit with 3 if a finding is this severe.",
        ),
        click.option(
            "--dry-run", is_flag=True, help="Run the steps and show what would be sent, but save and send nothing."
        ),
        click.option(
            "--quiet", "-q", is_flag=True, help="Print only errors and, in text, a report that is being sent."
        ),
        settings_option,
        python_path_option,
        log_level_option,
    ]

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate
