"""`--encoding`, for the commands that read a log."""

import click


def _checked(_context: click.Context, _option: click.Parameter, name: str) -> str:
    if name:
        from reach_ci.core.decoding import encoding_named

        encoding_named(name)
    return name


encoding_option = click.option(
    "--encoding",
    default="",
    metavar="NAME",
    callback=_checked,
    help="The encoding of a log with no byte order mark, such as gb18030.  [default: UTF-8]",
)
