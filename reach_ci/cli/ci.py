"""`agent-reach ci`: packaged recipes, with flags for their vars."""

from typing import Any

import click

from reach_ci.cli.options import run_options


@click.group()
def ci() -> None:
    """Work on a change, in a pipeline or by hand."""


@ci.command()
@click.option("--base", default="", metavar="REF", help="Review what was done since the branch left this commit.")
@click.option("--head", default="", metavar="REF", help="The last commit to review.  [default: HEAD]")
@click.option("--diff", default="", metavar="FILE", help="Review this diff instead; - is standard input.")
@run_options(fail_on="critical")
def review(base: str, head: str, diff: str, vars: dict[str, str], **options: Any) -> None:
    """Review a change.

    With no options, that is the work tree against the point where it left the default branch or, if they
    are the same, the last commit.
    """
    from reach_ci.cli.running import run_and_exit

    # Every flag is passed, even when empty, so that a stray BASE or DIFF in the environment decides nothing.
    flags = {"base": base, "head": head, "diff": diff}
    run_and_exit("mr-review", vars=flags | vars | {name: value for name, value in flags.items() if value}, **options)
