"""`agent-reach history`."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from reach_ci.cli.run_options import format_option, run_options
from reach_ci.cli.streams import write
from reach_ci.formats import FORMATS, JSON_FORMATS, render

_NO_OUTPUT = "No output is kept of that. What `exec` passes to a file or a pipe of its own is data, and is not kept.\n"


@click.group()
def history() -> None:
    """Past runs, and what became of their messages."""


def _line(run: dict[str, Any]) -> str:
    sent = "".join(f"  [{each.to}: {each.status}]" for each in run["deliveries"] if each.status != "unchanged")
    when = f"{run['started']:%Y-%m-%d %H:%M:%S}"
    return f"{run['run_id']}  {when}  {run['status']:9}  {run['job'] or run['recipe']}{sent}  {run['title'] or ''}"


@history.command("list")
@click.option("--limit", type=click.IntRange(1, 10_000), default=20, show_default=True, help="How many runs.")
@click.option("--recipe", help="Only this recipe's runs.")
@click.option("--name", help="Only the runs of the job of this name.")
@format_option("text", "json")
def list_runs(limit: int, recipe: str | None, name: str | None, format_name: str) -> None:
    """List the latest runs, newest first."""
    from reach_ci.core.markup import one_line
    from reach_ci.formats.json import dump
    from reach_ci.runs.past import recent_runs

    runs = recent_runs(limit, recipe, name)
    if format_name == "json":
        write(sys.stdout, dump(runs), is_json=True)
    else:
        nothing = "No run matches.\n" if recipe or name else "No runs yet.\n"
        write(sys.stdout, "".join(one_line(_line(run)).rstrip() + "\n" for run in runs) or nothing)


@history.command()
@click.argument("run_id", metavar="ID")
@format_option(*FORMATS)
def show(run_id: str, format_name: str) -> None:
    """Show one run: its steps, deliveries and report. The start of its id is enough."""
    from reach_ci.core.markup import visible
    from reach_ci.formats.json import dump, result_data
    from reach_ci.runs.past import one_run

    run, result = one_run(run_id)
    if format_name == "json":
        text = dump(result_data(result) | run)
    elif format_name != "text":
        text = render(format_name, result)
    else:
        lines = [_line(run | {"deliveries": [], "title": None})]
        lines += [f"  step {step.name}: {step.status}, {step.seconds:.2f} s  {step.detail}" for step in result.steps]
        lines += [f"  to {each.to}: {each.status}  {each.detail}" for each in result.deliveries]
        lines += [f"  error: {error}" for error in result.errors if not error.startswith(("step ", "delivery to "))]
        body = render("text", result) if result.report or result.outputs else ""
        text = visible("\n".join(line.rstrip() for line in lines)) + "\n" + (body and f"\n{body}")
    write(sys.stdout, text, is_json=format_name in JSON_FORMATS)


@history.command()
@click.argument("run_id", metavar="ID")
@click.option("--step", metavar="NAME", help="Only this step's.")
def logs(run_id: str, step: str | None) -> None:
    """Print what a run's commands printed, on both streams. Of a long output, its start and its end.

    A job's name in place of ID means its latest run.
    """
    from reach_ci.core.markup import visible
    from reach_ci.runs.past import logs_of

    found = logs_of(run_id, step)
    text = "".join(f"--- {each.step} ---\n" * (len(found) > 1) + each.text for each in found)
    write(sys.stdout if found else sys.stderr, visible(text) if found else _NO_OUTPUT)


@history.command()
@click.argument("run_id", metavar="ID")
@run_options()
def resume(run_id: str, output: Path | None, save: list[tuple[str, Path]], **options: Any) -> None:
    """Continue a failed or crashed run at its first unfinished step.

    It keeps its recipe, vars and destinations. Give --var, --to and --ping again only where they held a secret.
    """
    from msgspec.structs import asdict

    from reach_ci.cli.run_recipe import run_and_exit
    from reach_ci.runs.past import opened, row_of
    from reach_ci.runs.request import RunRequest
    from reach_ci.runs.resume import ask_again

    given = {name: options.pop(name) for name in RunRequest.__struct_fields__ if name in options}
    output, save = output and output.absolute(), [(name, file.absolute()) for name, file in save]
    with opened() as store:
        request, folder = ask_again(row_of(store, run_id), RunRequest(recipe="", **given))
        os.chdir(folder)
        fields = {name: value for name, value in asdict(request).items() if name not in ("debug", "attended")}
        run_and_exit(output=output, save=save, store=store, **fields, **options)
