"""`agent-reach completion`."""

import sys

import click

from reach_ci.cli.streams import write


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, options and recipe names.

    \b
    bash, zsh:  eval "$(agent-reach completion bash)"
    fish:       agent-reach completion fish | source
    """
    from click.shell_completion import get_completion_class

    kind = get_completion_class(shell)
    assert kind
    write(sys.stdout, kind(context.find_root().command, {}, "agent-reach", "_AGENT_REACH_COMPLETE").source() + "\n")
