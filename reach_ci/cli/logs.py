"""`agent-reach logs`."""

import sys
from typing import Any

import click

from reach_ci.cli.encoding_option import encoding_option
from reach_ci.cli.invocation import Invocation
from reach_ci.cli.streams import write


@click.group()
def logs() -> None:
    """Look into log files. To watch them, run the recipe log-inspect."""


def _line(row: dict[str, Any], width: int) -> str:
    counts = ", ".join(f"{label}: {count}" for label, count in row["counts"].most_common())
    is_plain = row["counts"].keys() <= {"plain", "info"}
    return f"{row['id']}  {row['count']:{width}}  {row['template']}" + ("" if is_plain else f"  [{counts}]")


@logs.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(exists=True, allow_dash=True))
@encoding_option
@click.option("--per-line", is_flag=True, help="Print one template id for each input line.")
@click.option(
    "--format",
    "format_name",
    type=click.Choice(["text", "json"]),
    default="text",
    show_default=True,
    help="json adds an example line.",
)
@click.pass_obj
def group(invocation: Invocation, files: tuple[str, ...], encoding: str, per_line: bool, format_name: str) -> None:
    """Show the templates of some logs, with their ids and counts. A file may be compressed, or - for standard input."""
    from reach_ci.core.markup import one_line
    from reach_ci.logs.reading.streams import file_blocks
    from reach_ci.logs.whole_files import clusters_of, ids_by_line

    if per_line and format_name == "json":
        raise click.UsageError("--per-line prints plain ids; leave out --format")
    blocks = (file_blocks(file, encoding) for file in files)
    if per_line:
        for text in ids_by_line(blocks, invocation.redactor):
            write(sys.stdout, text)
    elif format_name == "json":
        from reach_ci.formats.json import dump

        write(sys.stdout, dump(clusters_of(blocks, invocation.redactor)), is_json=True)
    else:
        rows = clusters_of(blocks, invocation.redactor)
        write(sys.stdout, "".join(one_line(_line(row, len(str(rows[0]["count"])))) + "\n" for row in rows))
