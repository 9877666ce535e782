"""Writes docs/commands.md from the commands themselves."""

import inspect
import re

import click

from reach_ci.cli.root import agent_reach
from reach_ci.cli.run_options import run_options

_SHARED = click.command()(run_options()(lambda: None))


def commands(group=agent_reach, name="agent-reach"):
    for word, command in sorted(group.commands.items()):
        if isinstance(command, click.Group):
            yield from commands(command, f"{name} {word}")
        elif not command.hidden:
            yield f"{name} {word}", command


def _rows(command):
    records = (
        each.get_help_record(click.Context(command)) for each in command.params if isinstance(each, click.Option)
    )
    return [
        f"| `{form}` | {' '.join(text.split())} |"
        for form, text in ((part.replace("|", "\\|") for part in each) for each in records if each)
    ]


def _table(rows):
    return "\n".join(["| Option | Meaning |", "|---|---|", *rows]) if rows else ""


def _section(name, command):
    arguments = [piece for piece in command.collect_usage_pieces(click.Context(command)) if piece != "[OPTIONS]"]
    text = re.sub(r"(?s)\x08\n(.*?)(?=\n\n|\Z)", r"```text\n\1\n```", inspect.cleandoc(command.help))
    shared, rows = _rows(_SHARED), _rows(command)
    is_run = {each.name for each in _SHARED.params} <= {each.name for each in command.params}
    own = [row for row in rows if not (is_run and row in shared)]
    note = "It takes the [options of every run](#options-of-every-run)." * is_run
    return "\n\n".join(filter(None, [f"## `{' '.join([name, *arguments])}`", text, note, _table(own)]))


def reference():
    opening = (
        "# Commands\n\n<!-- `make docs` writes this page. -->\n\n"
        "This page lists every command, as `--help` describes it. Options go after the command's name. Many commands\n"
        "also take the [options of every run](#options-of-every-run).\n"
        "The index has the [exit codes](README.md#exit-codes)."
    )
    sections = [_section(name, command) for name, command in commands()]
    return "\n\n".join([opening, *sections, "## Options of every run", _table(_rows(_SHARED))]) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
