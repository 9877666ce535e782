"""`agent-reach ci`: packaged recipes with flags for their vars, and the pipeline files that run them."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from reach_ci.cli.encoding_option import encoding_option
from reach_ci.cli.invocation import Invocation
from reach_ci.cli.past_reviews import learn, stats
from reach_ci.cli.run_options import Command, run_options
from reach_ci.cli.streams import write
from reach_ci.forges.table import FORGES, ci_forge


@click.group()
def ci() -> None:
    """Work on a change, in a pipeline or by hand."""


ci.add_command(stats)
ci.add_command(learn)


def _change_options(command: Command) -> Command:
    options: list[Callable[[Command], Command]] = [
        click.option("--diff", default="", metavar="FILE", help="Take this diff instead; - is standard input."),
        click.option("--staged", is_flag=True, help="Take what the index holds: the next commit."),
        click.option("--head", default="", metavar="REF", help="The change's last commit.  [default: HEAD]"),
        click.option("--base", default="", metavar="REF", help="Take what was done since the branch left this commit."),
    ]
    for option in options:
        command = option(command)
    return command


def _run(recipe: str, destination: str, flags: dict[str, Any], options: dict[str, Any]) -> None:
    from reach_ci.cli.run_recipe import run_and_exit

    if options.pop("staged", False):
        from reach_ci.git.change_range import STAGED

        if options["head"] or options["diff"] or options["mr_url"]:
            raise click.UsageError("--staged names the change already; leave out --head, --diff and --mr")
        options["head"] = STAGED
    # Every flag is passed, even when empty, so that a stray BASE or DIFF in the environment decides nothing.
    flags |= {name: options.pop(name) for name in ("base", "head", "diff") if name in options}
    given = flags | options.pop("vars") | {name: value for name, value in flags.items() if value}
    run_and_exit(recipe, vars=given, to_if_mr=destination, **options)


@ci.command()
@_change_options
@click.option(
    "--lint-report",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False),
    help="Also report what this linter's report (SARIF, Checkstyle, JSON or plain) has on changed lines.",
)
@click.option("--full", is_flag=True, help="Review all of a merge request again, not only what is new.")
@click.option(
    "--effort",
    type=click.Choice(["quick", "normal", "deep"]),
    help="The model gets the diff alone; investigates; or also tries to refute.  [default: review.effort]",
)
@click.option("--no-verify", is_flag=True, help="Leave out the second pass of --effort deep.")
@run_options(fail_on="critical")
def review(lint_report: tuple[str, ...], full: bool, effort: str | None, no_verify: bool, **options: Any) -> None:
    """Review a change.

    In a merge request's pipeline, the review is posted there. Elsewhere it is printed, and with no options the
    change is the work tree against the point where it left the default branch or, if none, the last commit.
    """
    options["vars"] = {"verify": True} | options["vars"] | ({"verify": False} if no_verify else {})
    _run("mr-review", "mr", {"lint_reports": list(lint_report), "full_review": full, "effort": effort or ""}, options)


@ci.command()
@_change_options
@click.option("--full", is_flag=True, help="Write it again although the change is the same.")
@run_options()
def describe(full: bool, **options: Any) -> None:
    """Write a change's description and changelog entry.

    In a merge request's pipeline, they fill a marked part of its description.
    """
    _run("mr-describe", "mr=description", {"full_review": full}, options)


@ci.command()
@click.option(
    "--log",
    type=click.Path(exists=True, dir_okay=False, allow_dash=True),
    help="Read this log instead of the pipeline's failed jobs; - is standard input.",
)
@encoding_option
@click.option("--full", is_flag=True, help="Ask the model again although the failure is the same.")
@run_options()
def diagnose(log: str | None, encoding: str, full: bool, **options: Any) -> None:
    """Say why a job failed.

    In a pipeline, the logs of its failed jobs are read. In a merge request's, the diagnosis is posted there.
    """
    if not (log or options["vars"].get("log") or options["mr_url"] or ci_forge(os.environ)):
        raise click.UsageError("outside a forge's pipeline, name a log with --log FILE, or pass --mr URL")
    _run("ci-diagnose", "mr", {"log": log or "", "encoding": encoding, "ask_again": full}, options)


@ci.command()
@click.argument("forge", type=click.Choice(list(FORGES), case_sensitive=False))
@click.option("--source", metavar="URL", help="What pip installs in the job.  [default: where this copy came from]")
@click.pass_obj
def init(invocation: Invocation, forge: str, source: str | None) -> None:
    """Write the pipeline file that reviews each merge request. Never overwrites."""
    from reach_ci.forges.install_source import install_source
    from reach_ci.forges.pipeline_files import write_pipeline

    where, warnings = install_source(source)
    write(sys.stdout, write_pipeline(forge, where, Path.cwd()))
    for warning in warnings:
        invocation.complain(warning, label="[WARNING] ")
