"""`agent-reach ci stats` and `ci learn`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from reach_ci.cli.invocation import Invocation
from reach_ci.cli.run_options import Command, format_option, settings_option
from reach_ci.cli.streams import write

if TYPE_CHECKING:
    from reach_ci.config.settings import Settings
    from reach_ci.merge_requests.past import PastReviews


def _past_options(command: Command) -> Command:
    for option in (
        click.option(
            "--bot", default="", metavar="NAME", help="The account that reviews.  [default: found by its comments]"
        ),
        click.option(
            "--limit",
            type=click.IntRange(1, 5000),
            default=100,
            show_default=True,
            help="How many of the latest to read.",
        ),
        click.option(
            "--mr",
            "url",
            default="",
            metavar="URL",
            help="Any merge request of the project.  [default: this clone's project]",
        ),
    ):
        command = option(command)
    return command


def _read(
    invocation: Invocation, url: str, limit: int, bot: str, settings_file: Path | None = None
) -> "tuple[PastReviews, Settings]":
    from reach_ci.config.settings import load_settings
    from reach_ci.merge_requests.past import past_reviews, project_meant
    from reach_ci.runs.trusted_settings import trusted_settings

    def say(level: str, text: str) -> None:
        if level == "WARNING":
            invocation.complain(text, label="[WARNING] ")

    here, environment = trusted_settings(say)
    settings = load_settings(here, environment, settings_file, invocation.redactor, say, forgive_target=True)
    environment.forget_if_tracked()
    return past_reviews(project_meant(url, here, environment, say), environment, limit, bot, say), settings


@click.command()
@_past_options
@format_option("text", "json")
@click.pass_obj
def stats(invocation: Invocation, /, format_name: str, **options: Any) -> None:
    """Count what became of the findings on past merge requests, and what the model cost."""
    from reach_ci.formats.json import dump
    from reach_ci.review.stats import stats, stats_text

    data = invocation.redactor.data(stats(_read(invocation, **options)[0]))
    write(sys.stdout, dump(data) if format_name == "json" else stats_text(data), is_json=format_name == "json")


@click.command()
@_past_options
@settings_option
@click.pass_obj
def learn(invocation: Invocation, /, **options: Any) -> None:
    """Print instructions and rules to silence, drawn from dismissed findings. Changes nothing."""
    from reach_ci.review.lessons import lessons, lessons_yaml

    past, settings = _read(invocation, **options)
    write(sys.stdout, lessons_yaml(lessons(past, settings.review, invocation.redactor), past), is_json=True)
